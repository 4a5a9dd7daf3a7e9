#include "dialects/common/revision.h"
#include <algorithm>
#include <tuple>
#include "dialects/common/listings.h"

namespace berth {

Draft fresh_draft(const Conventions& conventions, const Settings& options, Origin origin) {
    origin.environment.clear();
    return read_request(conventions, Script::from_shell_line("true"), options, origin);
}

bool is_same_request(const Resources& typed, const Resources& held) {
    const auto chunk_terms = [](const Chunk& chunk) {
        return std::tie(chunk.count, chunk.cpus, chunk.tasks, chunk.gpus, chunk.memory,
                        chunk.gpu_kind.model, chunk.gpu_kind.least_memory, chunk.host);
    };
    const auto terms = [](const Resources& all) {
        return std::tie(all.spread, all.most_hosts, all.exclusive, all.gpus_per_host,
                        all.memory_per_host, all.memory_per_cpu, all.memory_per_gpu, all.all_memory,
                        all.candidate_hosts, all.excluded_hosts, all.gpu_share);
    };
    // A job that an older release queued has kept no named resource.
    const NamedResources named = all_named(held);
    return std::ranges::equal(typed.chunks, held.chunks, {}, chunk_terms, chunk_terms) &&
           terms(typed) == terms(held) && (named.empty() || named == all_named(typed)) &&
           features_text(typed.features) == features_text(held.features);
}

Streams redirected(Streams streams, const std::string& output, const std::string& error) {
    if (!output.empty()) {
        streams.output = output;
        streams.kept_by_berth = false;
        streams.has_slurm_codes = false;
    }
    if (!error.empty()) {
        streams.error = error;
        streams.joined = error == streams.output;
    }
    return streams;
}

}  // namespace berth
