// Drives the C++ without Python, for the sanitizers: random graphs through extraction and the
// kernel on several threads, and then damaged subgraphs through the unpacker and the kernel.
// Usage: native_checks [rounds] [seed]
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <thread>

#include "extract/extract.hpp"
#include "guide/guide.hpp"
#include "head/head.hpp"
#include "lists/lists.hpp"
#include "random.hpp"
#include "rgcn/rgcn.hpp"
#include "simd.hpp"

using namespace igmc;

namespace {

constexpr uint32_t kRelations = 7, kLayers = 3;

template <class T>
Span<T> span(std::vector<T>& values) {
  return {values.data(), values.size()};
}

template <class T>
Span<const T> view(const std::vector<T>& values) {
  return {values.data(), values.size()};
}

void expect(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "failed: %s\n", what);
  std::exit(1);
}

struct EdgeList {
  BySide<std::vector<uint32_t>> nodes;
  std::vector<uint8_t> relations;
  std::vector<int16_t> scores;
  std::vector<double> times;
  std::vector<uint16_t> turns;

  void add(uint32_t user, uint32_t item, uint8_t relation, Random& random) {
    nodes[kUser].push_back(user);
    nodes[kItem].push_back(item);
    relations.push_back(relation);
    scores.push_back((static_cast<int>(random.below(65536)) - 32768) / (random.below(50) ? 16 : 1));
    times.push_back(random.below(9) ? random.below(20) : NAN);
  }
  Edges edges() const {
    return {
        {view(nodes[kUser]), view(nodes[kItem])}, view(relations), view(scores), {}, view(times)};
  }
};

struct World {
  BySide<std::vector<uint64_t>> keys;
  BySide<std::vector<int64_t>> offsets;
  BySide<EdgeList> rows;
  std::vector<uint32_t> dense_users, columns;
  std::vector<uint8_t> cells;

  // Even users have dense rows. Keys are few, so that some collide.
  Graph build(BySide<uint32_t> sizes, uint32_t percent, Random& random) {
    EdgeList list;
    columns.resize(sizes[kItem]);
    std::iota(columns.begin(), columns.end(), 0);
    for (uint32_t user = 0; user < sizes[kUser]; ++user) {
      for (uint32_t item = 0; item < sizes[kItem]; ++item) {
        const bool is_rated = user < 2 || random.below(100) < percent;
        const uint8_t relation = random.below(kRelations);
        if (is_rated) list.add(user, item, relation, random);
      }
      if (user % 2 == 0) dense_users.push_back(user);
    }
    const bool halves = random.below(2);
    cells.resize(dense_users.size() * ((sizes[kItem] >> halves) + 1) + kDenseWindow);
    BySide<Csr> sides;
    for (int side : {kUser, kItem}) {
      while (keys[side].size() < sizes[side]) keys[side].push_back(random.below(4 * sizes[side]));
      offsets[side].resize(sizes[side] + 1);
      EdgeList& row = rows[side] = list;
      row.turns.resize(side == kUser ? row.times.size() : 0);
      sides[side] = {
          span(offsets[side]), span(row.nodes[0]), span(row.relations), span(row.scores), {},
          span(row.times),     span(row.turns)};
    }
    const BySide<Keys> key_views{view(keys[kUser]), view(keys[kItem])};
    sort_into_rows(list.edges(), key_views, sides, 2);
    const DenseRows dense{view(dense_users), view(columns), view(cells), halves};
    dense.fill(sides[kUser], cells.data());
    return Graph(key_views, sides, dense);
  }
};

struct Packed {
  std::vector<uint8_t> bytes;
  std::vector<int64_t> offsets{0};

  PackedBatch batch() const { return {view(bytes), view(offsets)}; }
};

Packed extract(const Graph& graph, Commons& commons, const ExtractOptions& options,
               const EdgeList& pairs, size_t threads) {
  const Extraction extraction(graph, commons, options, pairs.edges().nodes, threads,
                              view(pairs.times));
  Packed packed;
  for (size_t pair = 0; pair < pairs.scores.size(); ++pair) {
    expect(extraction.header(pair).edges <= options.bounds.max_edges, "max_edges is a hard bound");
    packed.offsets.push_back(packed.offsets.back() + extraction.header(pair).bytes());
  }
  packed.bytes.resize(packed.offsets.back());
  extraction.copy_to(packed.bytes.data(), packed.offsets.data());
  return packed;
}

// Forward and back. Returns the readout.
std::vector<float> run_kernel(const PackedBatch& batch, const Shape& shape, size_t threads) {
  std::vector<std::vector<float>> values;
  Random random(1);
  for (size_t size :
       {kLayers * kBases * kWidth * kWidth, kLayers * kWidth * kWidth,
        kLayers * kRelations * kBases, kLayers * kWidth, shape.labels * shape.inputs * kWidth}) {
    for (float& value : values.emplace_back(size)) value = random.below(200) / 1000.0f - 0.1f;
  }
  Pass pass({shape, kLayers, shape.inputs > 0},
            {view(values[0]), view(values[1]), view(values[2]), view(values[3]), view(values[4])},
            threads);
  std::vector<float> readout(batch.size() * pass.readout_width());
  const std::vector<uint64_t> seeds(batch.size(), 5);
  pass.forward(batch, {0.2, view(seeds)}, true, span(readout));
  pass.backward(view(readout), {span(values[0]), span(values[1]), span(values[2]), span(values[3]),
                                span(values[4])});
  for (float value : values[0]) expect(std::isfinite(value), "gradients are finite");
  return readout;
}

// Forward and back, on a shape that fits no tile.
void check_a_head(Random& random) {
  const size_t rows = random.below(700), inputs = 1 + random.below(70);
  const size_t width = kHiddenStep * (1 + random.below(3)), outputs = 1 + random.below(7);
  const auto filled = [&](size_t size) {
    std::vector<float> values(size);
    for (float& value : values) value = random.below(200) / 100.0f - 1;
    return values;
  };
  const std::vector<float> values[] = {filled(inputs * width), filled(width),
                                       filled(outputs * width), filled(outputs),
                                       filled(outputs * inputs * random.below(2))};
  const HeadParameters<const float> weights{view(values[0]), view(values[1]), view(values[2]),
                                            view(values[3]), view(values[4])};
  const auto x = filled(rows * inputs), mask = filled(rows * width * random.below(2));
  const HeadBatch batch{rows, view(x), view(mask)};
  std::vector<float> hidden(rows * width), alone(rows * outputs), shared = alone, d_x = x;
  head_forward(weights, batch, {}, span(alone), 1);
  head_forward(weights, batch, span(hidden), span(shared), 3);
  expect(alone == shared, "threads do not change a head's outputs");
  std::vector<std::vector<float>> sums(std::begin(values), std::end(values));
  head_backward(weights, batch, view(hidden), view(shared),
                {span(sums[0]), span(sums[1]), span(sums[2]), span(sums[3]), span(sums[4])},
                span(d_x), 3);
  for (float value : d_x) expect(std::isfinite(value), "a head's gradients are finite");
}

// Returns whether the damage was refused. Damage that passes must still be safe to use.
bool damage(const Packed& whole, const Shape& shape, Random& random) {
  const size_t index = random.below(whole.offsets.size() - 1);
  Packed one{
      {whole.bytes.begin() + whole.offsets[index], whole.bytes.begin() + whole.offsets[index + 1]}};
  const Header header = whole.batch().header(index);
  switch (random.below(5)) {
    case 0:
      one.bytes.resize(random.below(one.bytes.size()));
      one.bytes.shrink_to_fit();
      break;
    case 1:
      one.bytes[random.below(sizeof(Header))] ^= 1 << random.below(8);
      break;
    case 2: {  // a header that still fits the length
      Header other = header;
      const uint32_t step = random.below(4);
      other.items += 2 * step, other.edges -= step;
      std::memcpy(one.bytes.data(), &other, sizeof other);
      break;
    }
    default:
      for (uint32_t count = 1 + random.below(3); count > 0; --count) {
        one.bytes[random.below(one.bytes.size())] = random.below(random.below(2) ? 256 : 8);
      }
  }
  one.offsets.push_back(one.bytes.size());
  if (random.below(10) == 0) one.offsets[random.below(2)] += static_cast<int>(random.below(9)) - 4;
  try {
    const JoinedBatch joined(one.batch(), shape, {});
    for (int64_t node : joined.ends)
      expect(0 <= node && node < joined.first_nodes.back(), "edges stay inside");
  } catch (const Error&) {
    return true;
  }
  if (header.edges < 300) run_kernel(one.batch(), shape, 1);
  return false;
}

// Two callers ask of two graphs at once, so the shared sums go back and forth.
void check_lists(const Graph& base, const Graph& edited, Random& random) {
  std::vector<float> curve(ByScore::kSteps);
  for (float& share : curve) share = random.below(5) / 4.0f;
  const Reading reading{ByScore(view(curve)), 10};
  const std::vector<double> times(base.size(kItem), 3);
  std::vector<Query> queries;
  for (uint32_t user = 0; user < std::min<size_t>(4, base.size(kUser)); ++user) {
    const Row& row = base.row(kUser, user);
    const size_t shown = row.size / 2;
    queries.push_back({user, {row.nodes, shown}, {row.scores, shown}, {times.data(), shown}});
  }
  const uint32_t first = 0;
  const Offer offer{140, 0.5, {}, {&first, 1}};
  Together shared(ByScore(view(curve)), true, 20), unkept(ByScore(view(curve)), true, 0);
  std::thread other_caller([&] { find_candidates(base, shared, reading, queries, offer, 2); });
  const auto found = find_candidates(edited, shared, reading, queries, offer, 3);
  other_caller.join();
  const auto expected = find_candidates(edited, unkept, reading, queries, offer, 1);
  for (size_t at = 0; at < found.size(); ++at) {
    expect(found[at].inputs == expected[at].inputs, "kept sums equal fresh ones");
  }
  expect(item_likeness(edited, shared, 0).size() == edited.size(kItem), "each item has a likeness");
}

size_t check_a_world(size_t round, Random& random) {
  // Some worlds pass the 8-bit index, the guide's anchors or its raters.
  const BySide<uint32_t> shapes[] = {{30, 40}, {5, 600}, {2100, 3}, {1, 1}, {70, 90}};
  BySide<uint32_t> sizes = shapes[round % std::size(shapes)];
  World world;
  const Graph base = world.build(sizes, round % 5 == 2 ? 100 : random.below(40), random);

  const std::vector<uint64_t> newcomers{3, 1};
  EdgeList edits, pairs;
  for (uint32_t& size : sizes) size += newcomers.size();
  for (int count = 0; count < 40; ++count) {
    const uint8_t relation = random.below(4) ? random.below(kRelations) : kNoRating;
    if (count < 10)
      edits.add(random.below(sizes[kUser]), random.below(sizes[kItem]), relation, random);
    pairs.add(random.below(count % 2 ? sizes[kUser] : 2), random.below(sizes[kItem]), 0, random);
  }
  const Graph graph = base.edited({view(newcomers), view(newcomers)}, edits.edges());
  check_lists(base, graph, random);

  ExtractOptions options{{1 + random.below(3), random.below(3) ? 1 : 0.5,
                          sizes[kUser] > 2000 || random.below(2) ? 9u : 300u},
                         round % 2 ? Selection::kGuide : Selection::kRandom,
                         round,
                         static_cast<int>(random.below(3)) - 1};
  if (random.below(4) == 0) options.bounds.max_edges = random.below(100);
  const Shape shape{2 * options.bounds.hops + 2, kRelations, round % 2 ? kGuidedInputs : 0};
  std::vector<float> vectors(4 * sizes[kItem]);
  for (float& value : vectors) value = random.below(100) / 100.0f;
  const Traits user_traits({world.keys[kUser].data(), 1}, {vectors.data(), 4}, 3);
  const Traits item_traits(view(world.keys[kItem]), {vectors.data(), 4 * base.size(kItem)}, 3);
  if (random.below(2)) options.context = {100, {&user_traits, &item_traits}};
  Commons shared(25), unkept(0);
  const Packed packed = extract(graph, unkept, options, pairs, 1);
  std::vector<float> elsewhere;
  std::thread other_caller([&] {
    subgraph_nodes(base, shared, options, {0, 0});
    elsewhere = run_kernel(packed.batch(), shape, 2);
  });
  expect(extract(graph, shared, options, pairs, 3).bytes == packed.bytes,
         "neither threads nor kept sums change subgraphs");
  const auto readout = run_kernel(packed.batch(), shape, 3);
  other_caller.join();
  expect(readout == elsewhere, "threads do not change outputs");

  size_t refused = 0;
  for (int count = 0; count < 150; ++count) refused += damage(packed, shape, random);
  return refused;
}

}  // namespace

int main(int argc, char** argv) {
  const size_t rounds = argc > 1 ? std::atoi(argv[1]) : 20;
  Random random(scramble(argc > 2 ? std::atoi(argv[2]) : 0));
  size_t refused = 0;
  for (const auto& name : instruction_sets()) {
    use_instruction_set(name);
    for (size_t round = 0; round < rounds; ++round) {
      refused += check_a_world(round, random);
      check_a_head(random);
    }
  }
  expect(refused > 0, "some damage is refused");
  std::printf("native checks passed; %zu damaged subgraphs were refused\n", refused);
}
