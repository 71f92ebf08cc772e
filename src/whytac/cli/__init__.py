"""The command line. It imports a job only when it runs it, so that help is instant."""
