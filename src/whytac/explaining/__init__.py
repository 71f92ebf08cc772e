"""A rule and its match: in English, in Prolog, and as marked subterms."""
