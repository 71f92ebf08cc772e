"""Why a tactic fails or leaves a false goal, with fixes that Coq has accepted."""
