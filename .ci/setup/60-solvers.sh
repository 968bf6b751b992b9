# The guide to comparing solvers runs real ones.
apt_install minisat cadical picosat
