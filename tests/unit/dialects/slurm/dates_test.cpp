// The dates of --begin, --deadline and sacct.
#include <gtest/gtest.h>

#include "dialects/slurm/slurm.h"

namespace berth::dialect_tests {
namespace {

using Dates = std::vector<std::pair<std::string_view, std::string_view>>;

Instant mid_june() { return slurm::parse_begin("2027-06-15T12:30:00", {}); }

TEST(SlurmDates, WhatIsLeftOutMeansTheNextSuchMoment) {
    const Dates dates{
        {"now", "2027-06-15T12:30:00"},
        {"now+90", "2027-06-15T12:31:30"},
        {"NOW+2Hours", "2027-06-15T14:30:00"},
        {"now + 1 week", "2027-06-22T12:30:00"},
        {"now-1day", "2027-06-14T12:30:00"},
        {"16:00", "2027-06-15T16:00:00"},
        {"9:05:07", "2027-06-16T09:05:07"},
        {"4pm", "2027-06-15T16:00:00"},
        {"12:15 AM", "2027-06-16T00:15:00"},
        {"midnight", "2027-06-16T00:00:00"},
        {"elevenses", "2027-06-16T11:00:00"},
        {"noon", "2027-06-16T12:00:00"},
        {"fika", "2027-06-15T15:00:00"},
        {"teatime", "2027-06-15T16:00:00"},
        {"today", "2027-06-15T00:00:00"},
        {"tomorrow", "2027-06-16T00:00:00"},
        {"tomorrow18:00", "2027-06-16T18:00:00"},
        {"tomorrow teatime", "2027-06-16T16:00:00"},
        {"18:00 tomorrow", "2027-06-16T18:00:00"},
        {"2028-02-29", "2028-02-29T00:00:00"},
        {"2028-1-5 9:00", "2028-01-05T09:00:00"},
        {"0704", "2027-07-04T00:00:00"},
        {"013028", "2028-01-30T00:00:00"},
        {"01.30", "2028-01-30T00:00:00"},
        {"01/30/29-09:00", "2029-01-30T09:00:00"},
        {"1/30/2029", "2029-01-30T00:00:00"},
        {"uts2116918800", "2037-01-30T09:00:00"},
    };
    for (const auto& [typed, meant] : dates)
        EXPECT_EQ(format_iso_time(slurm::parse_begin(typed, mid_june())), meant) << typed;
}

TEST(SlurmDates, AccountingLooksBack) {
    const Dates dates{
        {"16:00", "2027-06-15T16:00:00"}, {"midnight", "2027-06-15T00:00:00"},
        {"06/20", "2027-06-20T00:00:00"}, {"12/24", "2026-12-24T00:00:00"},
        {"0101", "2027-01-01T00:00:00"},  {"now-7days", "2027-06-08T12:30:00"},
    };
    for (const auto& [typed, meant] : dates)
        EXPECT_EQ(format_iso_time(slurm::parse_past(typed, mid_june())), meant) << typed;
}

TEST(SlurmDates, WhatIsNoDateIsRefused) {
    for (const char* typed :
         {"", "soon", "16", "25:00", "1:2:3:4", "now+", "now+1fortnight", "13/01", "2027-02-30",
          "2027-06", "2027-06-15T", "noon noon", "uts", "123"})
        EXPECT_THROW(slurm::parse_begin(typed, mid_june()), Failure) << typed;
}

}  // namespace
}  // namespace berth::dialect_tests
