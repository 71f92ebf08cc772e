(* whytac's code inside Coq. It is required but never imported, so it adds no name, notation
   or proof mode to the user's file. A message is "#w:KIND CONTENT#w."; see protocol.py.

   Terms are printed by Coq itself, under [Set Printing All], which shows the kernel's term. That
   is ten times faster than a walk over the term in Ltac2. *)

From Ltac2 Require Import Init.
From Ltac2 Require Constr Control Env Ident Int Ltac1 Message Std.
Import Constr.Unsafe Message.

(* Print one message. [tag] is "#w:KIND ". *)
Ltac2 report tag content := print (concat (concat (of_string tag) content) (of_string "#w.")).

Ltac2 prefix_index index content := concat (concat (of_int index) (of_string " ")) content.

(* Run an action, then undo its effects on the proof, universe constraints included. *)
Ltac2 run_and_backtrack action :=
  Control.once (fun () =>
    Control.plus (fun () => Control.once action; Control.zero Not_found) (fun _ => ())).

(** Proof states *)

(* The head of the conclusion of the type [c]. *)
Ltac2 rec get_head c :=
  match kind c with
  | Prod _ body => get_head body
  | App f _ => get_head f
  | _ => c
  end.

(* Whether [type] has the sort [prop]. [Constr.type] checks the whole term, so the type of the
   head is tried first. *)
Ltac2 is_proposition prop type :=
  let by_full_type () :=
    Control.once (fun () =>
      Control.plus (fun () => Constr.equal (Std.eval_hnf (Constr.type type)) prop) (fun _ => false))
  in
  let head := get_head type in
  let by_head () :=
    let sort := get_head (Constr.type head) in
    match kind sort with Sort _ => Constr.equal sort prop | _ => by_full_type () end in
  match kind head with
  | Sort _ => false
  | Var _ => by_head ()
  | Constant _ _ => by_head ()
  | Ind _ _ => by_head ()
  | _ => by_full_type ()
  end.

(* Append the hypotheses [items] to [printed]. [previous] is the type of the last one printed.
   Each is "#w;" and its name, then "#w,P" (a proposition) or "#w,D" and its type, then "#w,B" and
   its body if it has one. A name alone repeats the previous type. *)
Ltac2 rec hypotheses prop printed previous items :=
  match items with
  | [] => printed
  | item :: rest =>
      let (name, body, type) := item in
      let named := concat (of_string "#w;") (of_ident name) in
      let with_type () :=
        let sort := of_string (if is_proposition prop type then "#w,P" else "#w,D") in
        concat (concat named sort) (of_constr type) in
      let entry :=
        match body with
        | Some value => concat (concat (with_type ()) (of_string "#w,B")) (of_constr value)
        | None => if Constr.equal type previous then named else with_type ()
        end in
      hypotheses prop (concat printed entry) type rest
  end.

(* Print the goal and its hypotheses. *)
Ltac2 report_state () :=
  let goal := of_constr (Control.goal ()) in
  report "#w:state " (hypotheses constr:(Prop) goal (make (Rel 1)) (Control.hyps ())).

(** Recording *)

(* Print the state, and its label if a standard tactic solves it. [auto] subsumes [trivial], and
   most states fail both, so [auto] is tried first. *)
Ltac observe :=
  try (timeout 1 (
    ltac2:(report_state ());
    first [ solve [assumption]; idtac "#w:label assumption#w."
          | solve [reflexivity]; idtac "#w:label reflexivity#w."
          | assert_succeeds (solve [auto]);
            first [solve [trivial]; idtac "#w:label trivial#w." | idtac "#w:label auto#w."] ]);
    gfail 0).

(* Print "enter", and leave a choice point that prints "undo" if Coq backtracks over it. *)
Ltac2 mark step_id :=
  Control.plus
    (fun () => report "#w:enter " (of_int step_id))
    (fun failure => report "#w:undo " (of_int step_id); Control.zero failure).

(* [before] and [after] surround each atomic step of an Ltac1 sentence. *)
Ltac2 before step_id := mark step_id; ltac1:(observe).

Ltac after := let count := numgoals in idtac "#w:subgoals" count "#w.".

(* Record an Ltac2 [tactic] as one step. *)
Ltac2 step step_id tactic := Control.enter (fun () => before step_id; tactic (); ltac1:(after)).

(** Names. They come as lists of strings, because some are keywords of the notations in force. *)

(* Convert the components of a qualified name to identifiers. *)
Ltac2 rec to_identifiers components :=
  match components with
  | [] => []
  | component :: rest =>
      match Ident.of_string component with Some x => x :: to_identifiers rest | None => [] end
  end.

(* Print [describe] of the global that each of [names] denotes, after its index. It is called
   as [Check ltac2:(...)], which works in any proof mode, with goals or without. *)
Ltac2 describe_globals tag describe names :=
  let rec loop index names printed :=
    match names with
    | [] => printed
    | components :: rest =>
        let printed :=
          match Env.expand (to_identifiers components) with
          | [] => printed
          | visible :: _ =>
              match describe visible with
              | Some text => concat printed (concat (of_string "#w;") (prefix_index index text))
              | None => printed
              end
          end in
        loop (Int.add index 1) rest printed
    end in
  run_and_backtrack (fun () => report tag (loop 0 names (of_string "")));
  Control.refine (fun () => constr:(Prop)).

(* "c.Coq.Init.Nat.add": a letter for a constant, inductive type or constructor, and its path. *)
Ltac2 format_path global :=
  let rec join_path printed path :=
    match path with
    | [] => Some printed
    | x :: rest => join_path (concat (concat printed (of_string ".")) (of_ident x)) rest
    end in
  match global with
  | Std.VarRef _ => None
  | Std.ConstRef _ => join_path (of_string "c") (Env.path global)
  | Std.IndRef _ => join_path (of_string "i") (Env.path global)
  | Std.ConstructRef _ => join_path (of_string "k") (Env.path global)
  end.

(* The full path of each of [names]. *)
Ltac2 paths names := describe_globals "#w:paths " format_path names.

(* The shortest spelling of each of [names]. *)
Ltac2 shortest_names names :=
  describe_globals "#w:names " (fun global => Some (of_constr (Env.instantiate global))) names.

(* The path and the statement of each of [names] that is a proof. *)
Ltac2 statements names :=
  let prop := constr:(Prop) in
  describe_globals "#w:statements " (fun global =>
    let type := Constr.type (Env.instantiate global) in
    match if is_proposition prop type then format_path global else None with
    | Some path => Some (concat (concat path (of_string " ")) (of_constr type))
    | None => None
    end) names.

(** Live goals *)

Ltac report_goals := ltac2:(Control.enter report_state).

Ltac report_term term := idtac "#w:term" term "#w.".

Ltac2 Type proof := { mutable term : constr }.

(* Try a tactic, report the goals that it leaves, and take it back. To see whether it gave a goal
   up, the goal is replaced by an evar of our own, and those left are plugged with anything.
   If the goal has evars itself, the proof term and the goal are printed for comparison. *)
Ltac2 try_tactic tactic :=
  run_and_backtrack (fun () =>
    let goal := Control.goal () in
    let proof := { term := goal } in
    Control.refine (fun () => proof.(term) := open_constr:(_ : $goal); proof.(term));
    ltac1:(tactic |-
      unshelve (once (unshelve tactic); shelve_unifiable; ltac2:(Control.enter report_state));
      exact_no_check Prop) tactic;
    report "#w:proof " (
      if Constr.has_evar (proof.(term)) then
        if Constr.has_evar goal
        then concat (concat (of_constr (proof.(term))) (of_string "#w;")) (of_constr goal)
        else of_string "open"
      else of_string "whole")).

(* One member of a batch: run an action and undo it. whytac ends the timeout early, by SIGALRM. *)
Ltac isolate action := idtac "#w:try#w."; try (timeout 3600 (once action); gfail 0).

Ltac attempt tactic :=
  let run := ltac2:(tactic |- try_tactic tactic) in
  isolate ltac:(idtac; run ltac:(idtac; tactic)).

(* The entries of [old] after the one that equals [item], or [None] if none does. *)
Ltac2 rec drop_through item old :=
  match old with
  | [] => None
  | other :: rest =>
      let (name, body, type) := item in
      let (other_name, other_body, other_type) := other in
      let same_body () :=
        match body with
        | None => match other_body with None => true | Some _ => false end
        | Some value => match other_body with None => false | Some v => Constr.equal value v end
        end in
      if Ident.equal name other_name
      then if Constr.equal type other_type then if same_body () then Some rest else None else None
      else drop_through item rest
  end.

(* As [hypotheses], but an entry that is also in [old] has "#w,=" in place of its type. *)
Ltac2 rec changed_hypotheses printed old items :=
  match items with
  | [] => printed
  | item :: rest =>
      match drop_through item old with
      | Some later =>
          let (name, _, _) := item in
          let entry := concat (concat (of_string "#w;") (of_ident name)) (of_string "#w,=") in
          changed_hypotheses (concat printed entry) later rest
      | None => changed_hypotheses (hypotheses constr:(Prop) printed (make (Rel 1)) [item]) old rest
      end
  end.

Ltac2 report_changes tactic :=
  let old := Control.hyps () in
  ltac1:(tactic |- progress tactic) tactic;
  Control.enter (fun () =>
    report "#w:state " (changed_hypotheses (of_constr (Control.goal ())) old (Control.hyps ()))).

(* Once a tactic closes the goal, the failure at level 99 skips the rest of the batch. *)
Ltac finish_probe :=
  let count := numgoals in idtac "#w:proof whole#w."; tryif guard count = 0 then gfail 99 else idtac.

Ltac probe tactic := isolate ltac:(idtac; progress tactic; report_goals; finish_probe).

Ltac probe_changes tactic :=
  let run := ltac2:(tactic |- report_changes tactic) in
  isolate ltac:(idtac; run ltac:(idtac; tactic); finish_probe).
