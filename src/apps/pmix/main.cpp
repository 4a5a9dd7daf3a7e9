// berth-pmix: the PMIx server of one step on one node. Its shepherd is on stdin.
// It is a program of its own, so that only a step that asks for PMIx loads the library and its
// threads.
#include <unistd.h>

#include "protocol/codec/codec.h"
#include "steps/io/connection.h"
#include "steps/pmix/server.h"

int main() {
    using namespace berth;
    steps::Connection shepherd{Fd(STDIN_FILENO)};
    try {
        if (const auto layout = shepherd.await())
            steps::serve_pmix(decode<MpiLayout>(*layout), shepherd);
        return 0;
    } catch (const std::exception& problem) {
        shepherd.send(encode(MpiReport(error_of(problem))));
        return 1;
    }
}
