% whytac's background knowledge: what each predicate of a rule means.
%
% A proof state S is given by facts:
%   node(S, Position, Category, Name, Symbol)   Subterms are equal when all their symbols are.
%   bound_by(S, Position, Binder)               For a bound variable.
%   statement(S, Root, Name, Sort)              A hypothesis or a lemma; Sort is prop or data.
%   age(S, Root, N)                             N hypotheses come after this one.
%   is_new(S, Root)                             The last step added or changed it.
%   last_step(Label, S)
%   is_one_of_several(S, [0])                   The last step left several goals,
%   is_later_goal(S, [0])                       of which this is not the first.
%   is_unchanged(S, [0])                        The last step had the same conclusion.
%   backed(Kind, S, Tactic, Arguments)          The support condition Kind holds for the tactic.
% The goal's root is [0]. A hypothesis's is [Name, type, 0], and that of its body [Name, body, 0].
% A lemma's is [Name, global, 0]. A child's position is its parent's with its index added.

:- forall(
       member(Fact, [node/5, bound_by/3, statement/4, age/3, is_new/2, last_step/2, hidden/1,
                     is_one_of_several/2, is_later_goal/2, is_unchanged/2, backed/4]),
       (dynamic(Fact), discontiguous(Fact), multifile(Fact))).

% Nodes. A label that is given may be a category or an identifier.

labelled(Label, Category, Name) :-
    \+ hidden(Category),
    (   Label = Category -> true ; Label == Name ).

in_hyp([Hyp, Part|_], Hyp) :- atom(Hyp), Part \== global.

goal_node(Label, S, P, Name) :- P = [0|_], node(S, P, C, Name, _), labelled(Label, C, Name).
hyp_node(Label, S, Hyp, P, Name) :- node(S, P, C, Name, _), in_hyp(P, Hyp), labelled(Label, C, Name).
goal_node(Name, S, P) :- goal_node(_, S, P, Name).
hyp_node(Name, S, Hyp, P) :- hyp_node(_, S, Hyp, P, Name).

name_at(S, P, Name) :- node(S, P, _, Name, _), !.
category_at(S, P, Category) :- node(S, P, Category, _, _), !.
symbol_at(S, P, Symbol) :- node(S, P, _, _, Symbol), !.

children(S, P, Children) :- children_from(S, P, 0, Children).
children_from(S, P, N, Children) :-
    append(P, [N], Child),
    (   name_at(S, Child, _)
    ->  Next is N + 1, Children = [Child|Rest], children_from(S, P, Next, Rest)
    ;   Children = []
    ).

parent(S, P, Parent) :- append(Parent, [_], P), name_at(S, Parent, _), !.
within(S, P, Q) :- Q = P ; children(S, P, Children), member(Child, Children), within(S, Child, Q).

% Positions

is_goal_root(_, [0]).
is_hyp_root(_, [_, type, 0]).
goal_above(_, P, Q) :- append(P, [_|_], Q), !.
goal_child(_, P, Q) :- append(P, [_], Q), !.
goal_left(P, Q) :- append(Parent, [I], P), append(Parent, [J], Q), I < J, !.
hyp_above(S, P, Q) :- goal_above(S, P, Q).
hyp_child(S, P, Q) :- goal_child(S, P, Q).
hyp_left(P, Q) :- goal_left(P, Q).
other_hyp(_, [Hyp|_], [Other|_]) :- Hyp \== Other.

% Equality

equal(S, P, Q) :-
    symbol_at(S, P, Symbol), symbol_at(S, Q, Symbol),
    children(S, P, Ps), children(S, Q, Qs), maplist(equal(S), Ps, Qs).

eq_goal_term(S, P, Q) :- P \== Q, equal(S, P, Q).
eq_hyp_term(S, P, Q) :- other_hyp(S, P, Q), equal(S, P, Q).
eq_goal_hyp_term(S, P, Q) :- equal(S, P, Q).

names_in(S, P, Names) :- setof(Name, Q^(within(S, P, Q), name_at(S, Q, Name)), Names).
similar_goal_terms(S, P, Q) :-
    \+ append(P, _, Q), \+ append(Q, _, P), \+ equal(S, P, Q),
    names_in(S, P, Names), names_in(S, Q, OtherNames), ord_symdiff(Names, OtherNames, Differing),
    length(Differing, Count), Count < 2.

refers_to(S, P, Root) :- statement(S, Root, Name, _), name_at(S, P, Name).

% The position of one node

product(S, P, Domain, Body) :- category_at(S, P, prod), children(S, P, [Domain, Body]).
is_implication(S, P) :- symbol_at(S, P, h).
spine(S, P, Q) :- Q = P ; product(S, P, _, Body), spine(S, Body, Q).
root_of([0|_], [0]).
root_of([Name, Part|_], [Name, Part, 0]) :- atom(Name), Part \== body.
premise(S, Root, Premise) :- spine(S, Root, P), is_implication(S, P), product(S, P, Premise, _).
conclusion(S, Root, P) :- spine(S, Root, P), \+ category_at(S, P, prod), !.
last_two(S, P, Left, Right) :- children(S, P, Children), append(_, [Left, Right], Children), !.

is_conclusion(S, P) :- root_of(P, Root), conclusion(S, Root, Q), P == Q.
is_premise(S, P) :- root_of(P, Root), premise(S, Root, P), !.
is_scrutinee(S, P) :- parent(S, P, Parent), category_at(S, Parent, case), last(P, 0).
is_last_argument(S, P) :- parent(S, P, Parent), children(S, Parent, Children), last(Children, P).
is_second_last_argument(S, P) :- parent(S, P, Parent), last_two(S, Parent, Left, _), P == Left.
is_leaf(S, P) :- children(S, P, []).

relation(S, P, Left, Right) :-
    symbol_at(S, P, Symbol), sub_atom(Symbol, 0, 1, _, Kind), memberchk(Kind, [c, i, v]),
    last_two(S, P, Left, Right).
sides_equal(S, P) :- relation(S, P, Left, Right), equal(S, Left, Right).
sides_alike(S, P) :-
    relation(S, P, Left, Right), name_at(S, Left, Name), name_at(S, Right, Name), \+ is_leaf(S, Left).

% Matching a part of a statement against a term, up to the variables bound outside that part

flexible(S, Part, P, Binder) :-
    category_at(S, P, rel),
    ( bound_by(S, P, Binder) -> \+ append(Part, _, Binder) ; Binder = free ).

instance(S, Part, P, Q, Known, Values) :-
    (   flexible(S, Part, P, Binder)
    ->  (   \+ is_leaf(S, P) -> Values = Known
        ;   memberchk(Binder-Value, Known) -> equal(S, Value, Q), Values = Known
        ;   Values = [Binder-Q|Known]
        )
    ;   P \== Part, category_at(S, Q, evar) -> Values = Known
    ;   name_at(S, P, Name), name_at(S, Q, Name), children(S, P, Ps), children(S, Q, Qs),
        foldl(instance(S, Part), Ps, Qs, Known, Values)
    ).

matches(S, Part, Q, Values) :- \+ category_at(S, Part, rel), instance(S, Part, Part, Q, [], Values).
occurs(S, Part, Tree, Values) :- within(S, Tree, Q), matches(S, Part, Q, Values), !.
sides(S, Root, Left, Right) :-
    is_proposition(S, Root), conclusion(S, Root, P), last_two(S, P, Left, Right).

fit(S, Root, Part, Values) :-
    is_proposition(S, Root),
    (   conclusion(S, Root, Part), matches(S, Part, [0], Values)
    ;   sides(S, Root, Left, Right), member(Part, [Left, Right]), occurs(S, Part, [0], Values)
    ), !.

% Hypotheses and lemmas

is_named(_, [Name, global|_], Name).
is_proposition(S, Root) :- statement(S, Root, _, prop).
is_data(S, Root) :- statement(S, Root, _, data).
is_newest(S, Root) :- age(S, Root, 0).
is_recent(S, Root) :- age(S, Root, N), N < 3.
mention(S, Root, P) :- within(S, [0], P), refers_to(S, P, Root).
occurs_in_goal(S, Root) :- mention(S, Root, _), !.
is_under_function(S, Root) :-
    mention(S, Root, P), parent(S, P, Parent), symbol_at(S, Parent, Symbol),
    sub_atom(Symbol, 0, 1, _, c), !.
is_inspected(S, Root) :- mention(S, Root, P), is_scrutinee(S, P), !.
concludes_goal(S, Root) :- fit(S, Root, Part, _), conclusion(S, Root, P), Part == P.
left_in_goal(S, Root) :- sides(S, Root, Left, _), occurs(S, Left, [0], _).
right_in_goal(S, Root) :- sides(S, Root, _, Right), occurs(S, Right, [0], _).
fits_closely(S, Root) :-
    fit(S, Root, Part, _),
    aggregate_all(count, (within(S, Part, P), \+ category_at(S, P, rel)), Fixed), Fixed >= 4.
is_determined(S, Root) :-
    fit(S, Root, _, Values), length(Values, Count),
    aggregate_all(count, (spine(S, Root, P), symbol_at(S, P, p)), Count).
premises_held(S, Root) :- fit(S, Root, _, Values), all_held(S, Root, Values).
all_held(S, Root, Values) :-
    forall(premise(S, Root, P), (age(S, Held, _), instance(S, P, P, Held, Values, _))).
has_premise(S, Root) :- is_proposition(S, Root), premise(S, Root, _), !.
is_equation(S, Root) :-
    sides(S, Root, _, _), conclusion(S, Root, P), name_at(S, P, Name),
    memberchk(Name, [coq_Init_Logic_eq, coq_Init_Logic_iff]).
size(S, P, Size) :- aggregate_all(count, within(S, P, _), Size).
shrinks(S, Root) :- sides(S, Root, Left, Right), size(S, Left, L), size(S, Right, R), R < L.

constructor(S, P, Name) :- node(S, P, _, Name, Symbol), sub_atom(Symbol, 0, 1, _, k), !.
constructors(S, Root, First, Second) :-
    name_at(S, Root, coq_Init_Logic_eq), sides(S, Root, Left, Right),
    constructor(S, Left, First), constructor(S, Right, Second).
clashes(S, Root) :- constructors(S, Root, First, Second), First \== Second.
same_constructor(S, Root) :- constructors(S, Root, First, Second), First == Second.

apart(S, Root, Target) :- Root \== Target, is_proposition(S, Root), is_proposition(S, Target).
rewrites_in(S, Root, Target) :-
    apart(S, Root, Target), sides(S, Root, Left, _), occurs(S, Left, Target, _).
rewrites_back_in(S, Root, Target) :-
    apart(S, Root, Target), sides(S, Root, _, Right), occurs(S, Right, Target, _).
applies_in(S, Root, Target) :-
    apart(S, Root, Target), premise(S, Root, P), matches(S, P, Target, _), !.

% What follows with no computation

is_contradicted(S, Root) :-
    age(S, Root, _),
    (   name_at(S, Root, coq_Init_Logic_False)
    ;   name_at(S, Root, coq_Init_Logic_not), children(S, Root, [Denied]),
        age(S, Other, _), equal(S, Denied, Other)
    ), !.

subgoal_under(S, P, Q) :- product(S, P, _, Q).
subgoal_under(S, P, Q) :-
    name_at(S, P, Name), memberchk(Name, [coq_Init_Logic_and, coq_Init_Logic_or]),
    children(S, P, [Left, Right]), member(Q, [Left, Right]).
subgoal(S, P) :- P == [0] ; parent(S, P, Parent), subgoal_under(S, Parent, P), subgoal(S, Parent).

follows(S, P) :- subgoal(S, P), derived(S, P), !.
derived(S, P) :- name_at(S, P, coq_Init_Logic_eq), sides_equal(S, P).
derived(S, P) :-
    append(Above, [_|_], P), is_implication(S, Above), product(S, Above, Premise, _),
    equal(S, Premise, P).
derived(S, P) :-
    age(S, Root, _), is_proposition(S, Root), conclusion(S, Root, Part),
    matches(S, Part, P, Values), all_held(S, Root, Values).
derived(S, P) :-
    (   name_at(S, P, coq_Init_Logic_and)
    ->  children(S, P, [Left, Right]), derived(S, Left), derived(S, Right)
    ;   subgoal_under(S, P, Q), derived(S, Q)
    ).
