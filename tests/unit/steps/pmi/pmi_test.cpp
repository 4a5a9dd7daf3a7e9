#include "steps/pmi/key_value_space.h"
#include "steps/pmi/wire.h"
#include "support.h"

namespace berth::steps {
namespace {

MpiLayout pmi_layout(const std::vector<std::vector<int>>& ranks) {
    MpiLayout layout;
    for (const auto& of_node : ranks) layout.nodes.push_back({.ranks = of_node});
    return layout;
}

TEST(PmiWire, ReadsBothVersionsWhereverTheBytesAreCut) {
    const std::string bytes =
        "cmd=put kvsname=job key=a value=x y=z\n"
        "    29cmd=kvs-put;key=b;value=1;;2;"
        "mcmd=spawn\nnprocs=2\nendcmd\n";
    for (std::size_t cut_at = 0; cut_at <= bytes.size(); ++cut_at) {
        PmiReader reader;
        Strings seen;
        for (const std::string& piece : {bytes.substr(0, cut_at), bytes.substr(cut_at)}) {
            reader.feed(piece);
            while (const auto command = reader.next())
                seen.push_back(command->name + ":" + variable(command->fields, "value"));
        }
        EXPECT_EQ(seen, (Strings{"put:x y=z", "kvs-put:1;;2", "spawn:"}));
    }
}

TEST(PmiWire, RefusesOtherTextAndALineWithoutEnd) {
    for (const std::string& bytes :
         {std::string("GET / HTTP/1.1\n"), "cmd=" + std::string(std::size_t{2} << 20U, 'a')}) {
        PmiReader reader;
        reader.feed(bytes);
        EXPECT_THROW(reader.next(), Failure);
    }
}

TEST(PmiWire, ASecondVersionReplyHasItsLengthAndTheCallersThread) {
    const PmiCommand command{.version = 2, .fields = {{"thrid", "7"}}};
    EXPECT_EQ(pmi_reply(command, "a", {{"rc", "0"}}), "19    cmd=a;thrid=7;rc=0;");
}

TEST(PmiMapping, JoinsNodesWithEqualCounts) {
    EXPECT_EQ(process_mapping(pmi_layout({{0, 1}, {2, 3}, {4}})), "(vector,(0,2,2),(2,1,1))");
    EXPECT_EQ(process_mapping(pmi_layout({{0, 2}, {1}})), "(vector,(0,2,1),(0,1,1))");
}

}  // namespace
}  // namespace berth::steps
