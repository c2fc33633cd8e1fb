/* Checksums of device memory, which tell what kernels have written since they were last taken. */
#ifndef VT_PAGE_SUMS_H
#define VT_PAGE_SUMS_H

#include "kernels/translate.h"

/* The sum depends on the address too, so no other page's can pass for it. */
VT_SHARED void vt_sum_page(const struct vt_page_job *job, uint64_t page)
{
    enum {
        SECTOR_WORDS = 4
    };
    const uint64_t begin = page * job->page_bytes;
    if (begin >= job->bytes)
        return;
    const char *at = job->memory + begin;
    uint64_t left = job->bytes - begin < job->page_bytes ? job->bytes - begin : job->page_bytes;
    uint64_t sum = 0;
    while (left >= (uint64_t)SECTOR_WORDS * VT_WORD)
        for (int i = 0; i < SECTOR_WORDS; i++, at += VT_WORD, left -= VT_WORD)
            sum += vt_word_checksum((uint64_t)at, vt_load(at));
    for (; left; at++, left--)
        sum += vt_word_checksum((uint64_t)at, (unsigned char)*at);
    job->has_changed[page] = sum != job->sums[page];
    job->sums[page] = sum;
}

#endif
