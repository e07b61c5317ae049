// The benchmark's peer: sums bare Xe2 reports per IP in a std::map, as Intel's driver does, and
// prints the sums as CSV. It stores nothing and checks nothing.
//
//     c++ -O2 -o sum_eu_stall sum_eu_stall.cpp && ./sum_eu_stall FILE

#include <array>
#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <map>
#include <vector>

constexpr size_t kReportBytes = 64;
constexpr size_t kReportsPerRead = 16384;
constexpr int kIpBits = 29;
// In bit order.
constexpr std::array kCounters = {"PSDepStall", "OtherStall", "ControlStall", "PipeStall",
                                  "SendStall",  "DistStall",  "SbidStall",    "SyncStall",
                                  "InstrFetchStall", "Active"};

int main(int argc, char **argv) {
  FILE *file = argc == 2 ? std::fopen(argv[1], "rb") : nullptr;
  if (!file) {
    std::fputs("usage: sum_eu_stall FILE\n", stderr);
    return 2;
  }

  std::map<uint32_t, std::array<uint64_t, kCounters.size()>> sums;
  std::vector<uint8_t> buffer(kReportsPerRead * kReportBytes);
  while (size_t count = std::fread(buffer.data(), kReportBytes, kReportsPerRead, file)) {
    for (size_t index = 0; index < count; ++index) {
      const uint8_t *report = &buffer[index * kReportBytes];
      uint32_t word;
      std::memcpy(&word, report, sizeof word);
      auto &sum = sums[word & ((1u << kIpBits) - 1)];
      for (size_t counter = 0; counter < sum.size(); ++counter) {
        uint16_t pair;
        std::memcpy(&pair, report + kIpBits / 8 + counter, sizeof pair);
        sum[counter] += (pair >> kIpBits % 8) & 0xFF;
      }
    }
  }

  std::printf("ip");
  for (const char *name : kCounters) std::printf(",%s", name);
  for (const auto &[ip, sum] : sums) {
    std::printf("\n%" PRIu32, ip);
    for (uint64_t value : sum) std::printf(",%" PRIu64, value);
  }
  std::printf("\n");
}
