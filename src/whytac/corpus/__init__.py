"""Terms, goals and recorded steps, as tables and as flat node arrays. Independent of Coq."""
