// Gives each part a number when it is first met, and copies it to that place in a pinned buffer,
// with its kind for its table and numbers for its links. A kernel turns those into addresses.
//
// The caller walks alone, with no locked instruction, until its queue is wide enough to share out.
// Each thread then walks below the parts that it takes. All walk breadth first, so they know which
// parts and cells to prefetch.
//
// A walker reserves numbers a chunk at a time, and copies its parts in the order of their numbers.
// So a chunk is complete once its last part is copied, and crosses while the walk goes on.
#include "flatten.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <sys/mman.h>

#include "team.hpp"

extern "C" {
#include "lib/base/processors.h"
}

namespace bench
{
namespace
{

constexpr unsigned default_threads = 16;
constexpr std::size_t parts_for_a_thread = 6000; // fewer do not pay for waking it
constexpr std::size_t chunk_parts = 4096;
constexpr std::size_t chunk_samples = 65536;
constexpr std::size_t wide_queue = 512;
constexpr std::size_t parts_in_a_share = 4;
constexpr std::size_t parts_ahead = 32, cells_ahead = 16;
constexpr std::size_t huge_page = std::size_t{2} << 20;

// The kind of a number that was reserved, and given to no part.
constexpr std::size_t no_kind = kind_count;

__global__ void fix_flattened(part *all, std::size_t count, uint32_t *samples,
                              const __grid_constant__ device_tables tables)
{
    const std::size_t i = blockIdx.x * std::size_t{block_threads} + threadIdx.x;
    if (i >= count)
        return;
    part &own = all[i];
    const auto is = reinterpret_cast<std::size_t>(own.ops);
    if (is == no_kind)
        return;
    own.ops = tables.of_kind[is];
    const unsigned link_count = own.ops->link_count;
    for (unsigned link = 0; link < link_count; link++)
        own.links[link] = all + reinterpret_cast<std::size_t>(own.links[link]);
    if (own.sample_count)
        own.samples = samples + reinterpret_cast<std::size_t>(own.samples);
}

// g++ finds that a function which only prefetches has no effect, and drops the calls to it.
#define PREFETCHER __attribute__((always_inline)) inline

// One from malloc may lie in two cache lines.
PREFETCHER void prefetch_part(const part *soon)
{
    __builtin_prefetch(soon);
    __builtin_prefetch(reinterpret_cast<const char *>(soon + 1) - 1);
}

// The numbers of the parts that have been met, by open addressing and with no lock.
class numbering
{
public:
    explicit numbering(std::size_t most) : bits(64 - __builtin_clzll(most * 3 / 2))
    {
        const std::size_t bytes = std::max(sizeof(cell) << bits, huge_page);
        cells.reset(static_cast<cell *>(std::aligned_alloc(huge_page, bytes)));
        require(cells != nullptr, "out of host memory");
        madvise(cells.get(), sizeof(cell) << bits, MADV_HUGEPAGE);
    }

    void clear(std::size_t share, std::size_t shares)
    {
        const std::size_t first = (share << bits) / shares, end = ((share + 1) << bits) / shares;
        std::memset(static_cast<void *>(&cells[first]), 0, (end - first) * sizeof(cell));
    }

    PREFETCHER void prefetch(const part *key) const { __builtin_prefetch(&cells[home(key)], 1); }

    // The one thread that meets `key` first calls `new_number`.
    template <bool Alone, class NewNumber> std::size_t number(const part *key, NewNumber new_number)
    {
        constexpr auto relaxed = std::memory_order_relaxed;
        for (std::size_t i = home(key);; i = (i + 1) & ((std::size_t{1} << bits) - 1)) {
            cell &at = cells[i];
            const part *found = at.key.load(relaxed);
            if (!found && (Alone || at.key.compare_exchange_strong(found, key, relaxed))) {
                if (Alone)
                    at.key.store(key, relaxed);
                const std::size_t made = new_number();
                at.number_plus_one.store(made + 1, relaxed);
                return made;
            }
            while (found == key)
                if (const std::size_t known = at.number_plus_one.load(relaxed))
                    return known - 1;
        }
    }

private:
    struct cell {
        std::atomic<const part *> key;
        std::atomic<std::size_t> number_plus_one; // 0 just after the key is stored
    };

    std::size_t home(const part *key) const
    {
        return reinterpret_cast<std::uintptr_t>(key) * 0x9E3779B97F4A7C15U >> (64 - bits);
    }

    const int bits;
    owned<cell[]> cells{nullptr, std::free};
};

struct numbered {
    const part *original;
    std::size_t number;
};

// Reserved places in the buffer. Those from `next` are not yet given out.
struct chunk {
    std::size_t next = 0, end = 0;
};

struct alignas(64) walker {
    std::unique_ptr<numbered[]> queue; // has room for the whole graph, mostly never touched
    numbered *front = nullptr, *back = nullptr;
    chunk numbers, samples;
    cudaStream_t stream = nullptr;
    cudaError_t error = cudaSuccess; // kept for the caller, since a job cannot throw

    std::size_t waiting() const { return back - front; }
    void clear_queue() { front = back = queue.get(); }
};

class flattener
{
public:
    flattener(const vtfix_registry *opened, const graph &source, unsigned threads)
        : root(source.root), tables(opened), threads(threads),
          part_room(source.all.size() + (threads > 1 ? (threads + 1) * chunk_parts : 0)),
          bytes(part_room * sizeof(part) + sample_room(source.samples, threads) * sizeof(uint32_t)),
          pinned(pinned_bytes(bytes)), met(source.all.size()), walkers(threads > 1 ? threads : 0),
          members(threads)
    {
        std::memset(pinned.get(), 0, bytes);
        lead.queue.reset(new numbered[source.all.size()]);
        for (walker &each : walkers) {
            each.queue.reset(new numbered[source.all.size()]);
            require(cudaStreamCreate(&each.stream)); // the kernel's default stream waits for these
        }
    }

    ~flattener()
    {
        for (walker &each : walkers)
            cudaStreamDestroy(each.stream);
    }

    void run()
    {
        device = device_bytes(bytes);
        members.run([this](unsigned member) { met.clear(member, threads); });
        reserved_parts = reserved_samples = shared_out = 0;
        start(lead);
        number<true>(lead, root);
        const std::size_t widest = threads > 1 ? wide_queue : SIZE_MAX;
        while (lead.waiting() && lead.waiting() < widest)
            copy_next<true>(lead);

        std::size_t count = lead.numbers.next, lead_end = count;
        if (lead.waiting()) {
            members.run([this](unsigned member) { walk_shares(walkers[member]); });
            mark_unused(lead.numbers);
            lead_end = lead.numbers.end;
            count = reserved_parts;
        }
        // The lead had the first chunks, so its numbers are the places in its queue.
        const std::size_t copied = lead.front - lead.queue.get();
        send(lead, flat_parts(pinned), copied / chunk_parts * chunk_parts, lead_end);
        send_samples(lead);
        fix_flattened<<<blocks_for(count), block_threads>>>(flat_parts(device), count,
                                                            flat_samples(device), tables);
        require(cudaStreamSynchronize(nullptr));
        require(lead.error);
        for (const walker &each : walkers)
            require(each.error);
    }

    owned<char> device{nullptr, nullptr};

private:
    // A polygon that does not fit leaves the end of a chunk unused.
    static std::size_t sample_room(std::size_t samples, unsigned threads)
    {
        const std::size_t full_chunks = samples / (chunk_samples - most_polygon_samples);
        return samples ? (full_chunks + threads + 1) * chunk_samples : 0;
    }

    static part *flat_parts(const owned<char> &buffer)
    {
        return reinterpret_cast<part *>(buffer.get());
    }

    uint32_t *flat_samples(const owned<char> &buffer) const
    {
        return reinterpret_cast<uint32_t *>(flat_parts(buffer) + part_room);
    }

    static void start(walker &self)
    {
        self.clear_queue();
        self.numbers = self.samples = {};
    }

    static chunk reserve(std::atomic<std::size_t> &reserved, std::size_t count)
    {
        const std::size_t first = reserved.fetch_add(count);
        return {first, first + count};
    }

    template <bool Alone> std::size_t number(walker &self, const part *original)
    {
        return met.number<Alone>(original, [&] {
            if (self.numbers.next == self.numbers.end)
                self.numbers = reserve(reserved_parts, chunk_parts);
            *self.back++ = {original, self.numbers.next};
            return self.numbers.next++;
        });
    }

    std::size_t copy_samples(walker &self, const part &original)
    {
        if (self.samples.end - self.samples.next < original.sample_count) {
            send_samples(self);
            self.samples = reserve(reserved_samples, chunk_samples);
        }
        const std::size_t first = self.samples.next;
        std::copy_n(original.samples, original.sample_count, flat_samples(pinned) + first);
        self.samples.next += original.sample_count;
        return first;
    }

    template <bool Alone>
    __attribute__((always_inline)) inline void copy(walker &self, numbered next)
    {
        const part &original = *next.original;
        const part_ops ops = *original.ops;
        part &flat = flat_parts(pinned)[next.number] = original;
        flat.ops = reinterpret_cast<const part_ops *>(static_cast<std::size_t>(ops.is));
        for (unsigned link = 0; link < ops.link_count; link++)
            flat.links[link] = reinterpret_cast<part *>(number<Alone>(self, original.links[link]));
        if (original.sample_count)
            flat.samples = reinterpret_cast<uint32_t *>(copy_samples(self, original));
    }

    PREFETCHER void look_ahead(const walker &self) const
    {
        const numbered *const waiting = self.front;
        const std::size_t count = self.waiting();
        if (count > parts_ahead)
            prefetch_part(waiting[parts_ahead].original);
        if (count > cells_ahead) {
            const part &soon = *waiting[cells_ahead].original;
            for (unsigned link = 0; link < soon.ops->link_count; link++)
                met.prefetch(soon.links[link]);
            if (soon.sample_count)
                __builtin_prefetch(soon.samples);
        } else if (const part *linked = waiting->original->links[0]) {
            prefetch_part(linked); // in a list, the wait for it overlaps that for its cell
        }
    }

    template <bool Alone> void copy_next(walker &self)
    {
        look_ahead(self);
        const numbered next = *self.front++;
        copy<Alone>(self, next);
        const std::size_t end = next.number + 1;
        if (end % chunk_parts == 0)
            send(self, flat_parts(pinned), end - chunk_parts, end);
    }

    void walk_shares(walker &self)
    {
        start(self);
        const std::size_t end = lead.waiting();
        for (std::size_t first; (first = shared_out.fetch_add(parts_in_a_share)) < end;) {
            for (std::size_t i = first; i < std::min(first + parts_in_a_share, end); i++)
                copy<false>(self, lead.front[i]);
            while (self.waiting())
                copy_next<false>(self);
            self.clear_queue();
        }
        if (self.numbers.next < self.numbers.end) {
            mark_unused(self.numbers);
            send(self, flat_parts(pinned), self.numbers.end - chunk_parts, self.numbers.end);
        }
        send_samples(self);
    }

    void mark_unused(chunk numbers)
    {
        for (std::size_t i = numbers.next; i < numbers.end; i++)
            flat_parts(pinned)[i].ops = reinterpret_cast<const part_ops *>(no_kind);
    }

    void send_samples(walker &self)
    {
        if (self.samples.end)
            send(self, flat_samples(pinned), self.samples.end - chunk_samples, self.samples.next);
    }

    template <class T> void send(walker &self, const T *flat, std::size_t first, std::size_t end)
    {
        const auto offset = reinterpret_cast<const char *>(flat + first) - pinned.get();
        if (first < end && self.error == cudaSuccess)
            self.error =
                cudaMemcpyAsync(device.get() + offset, flat + first, (end - first) * sizeof(T),
                                cudaMemcpyHostToDevice, self.stream);
    }

    const part *const root;
    const device_tables tables;
    const unsigned threads;
    const std::size_t part_room, bytes;
    const owned<char> pinned;
    numbering met;
    walker lead;
    std::vector<walker> walkers;
    team members;
    // Apart from what every thread reads for each part.
    alignas(64) std::atomic<std::size_t> reserved_parts{0};
    std::atomic<std::size_t> reserved_samples{0}, shared_out{0};
};

} // namespace

side flattening(const vtfix_registry *opened, const graph &source, unsigned most_threads)
{
    const std::size_t most =
        most_threads ? most_threads : vt_usable_processors("/", default_threads);
    const std::size_t threads =
        std::clamp<std::size_t>(source.all.size() / parts_for_a_thread, 1, most);
    const auto flat = std::make_shared<flattener>(opened, source, static_cast<unsigned>(threads));
    return {[flat] { flat->device.reset(); }, [flat] { flat->run(); },
            [flat, &source] { source.check_device(flat->device.get()); }};
}

} // namespace bench
