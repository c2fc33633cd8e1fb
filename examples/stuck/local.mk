## The ways people get stuck.
