## The manual.

dist_doc_DATA += README.md NEWS \
	docs/alternatives.md \
	docs/architecture.md \
	docs/arenas.md \
	docs/building.md \
	docs/c.md \
	docs/calls.md \
	docs/clusters.md \
	docs/cxx.md \
	docs/figures.md \
	docs/image-format.md \
	docs/images.md \
	docs/members.md \
	docs/mirrors.md \
	docs/porting.md \
	docs/recipes.md \
	docs/scan.md \
	docs/stack.md \
	docs/stuck.md \
	docs/testing.md \
	docs/trace.md \
	docs/trace.png \
	docs/tutorial.md \
	docs/unchecked.md
dist_man_MANS += docs/vtfix.3
