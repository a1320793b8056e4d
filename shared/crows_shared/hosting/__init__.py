"""Running services in a process. Each service says in its own `service.py` what there is to run."""
