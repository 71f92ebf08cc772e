"""Rules and their evaluation: predicates, clauses, the matcher and subsumption."""
