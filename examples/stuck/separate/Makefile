# Each file is compiled on its own with -dc (that is, -rdc=true -c), and nvcc links them as one.

NVCC = nvcc
ARCH = native
VTFIX_CFLAGS = $(shell pkg-config --cflags vtfix)
VTFIX_LIBS = $(shell pkg-config --libs vtfix)

# Compiling and linking must name the same architecture.
NVCCFLAGS = -std=c++17 -arch=$(ARCH) -forward-unknown-to-host-compiler
objects = main.o square.o triangle.o

shapes: $(objects)
	$(NVCC) $(NVCCFLAGS) -o $@ $(objects) $(VTFIX_LIBS)

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) $(VTFIX_CFLAGS) -MMD -MP -dc -o $@ $<

.PHONY: clean
clean:
	rm -f shapes $(objects) $(objects:.o=.d)

-include $(objects:.o=.d)
