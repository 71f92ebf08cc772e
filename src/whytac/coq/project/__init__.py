"""The Coq installation, project layouts, dependencies, and builds in the cache."""
