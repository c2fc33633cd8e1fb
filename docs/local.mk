## The manual.

dist_doc_DATA += README.md NEWS \
	docs/alternatives.md \
	docs/architecture.md \
	docs/building.md \
	docs/c.md \
	docs/cxx.md \
	docs/figures.md \
	docs/porting.md \
	docs/stack.md \
	docs/stuck.md \
	docs/symptoms.md \
	docs/testing.md \
	docs/trace.md \
	docs/trace.png \
	docs/tutorial.md
dist_man_MANS += docs/vtfix.3
