// Adding, replacing and taking out ratings.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "graph/graph.hpp"

namespace igmc {

struct Graph::EditedRow {
  std::vector<uint32_t> nodes;
  std::vector<uint8_t> relations;
  std::vector<int16_t> scores;
  std::vector<double> values, times;
  std::vector<uint16_t> turns;
  bool has_values, has_times;

  EditedRow(size_t most, bool with_values, bool with_times)
      : has_values(with_values), has_times(with_times) {
    nodes.reserve(most);
    relations.reserve(most);
    scores.reserve(most);
    values.reserve(has_values ? most : 0);
    times.reserve(has_times ? most : 0);
  }

  void append(const Row& row, const Details& details, size_t begin, size_t end) {
    const auto copy = [&](const auto* from, auto& to) {
      if (from) to.insert(to.end(), from + begin, from + end);
    };
    copy(row.nodes, nodes);
    copy(row.relations, relations);
    copy(row.scores, scores);
    if (has_values) copy(details.values, values), values.resize(nodes.size(), NAN);
    if (has_times) copy(details.times, times), times.resize(nodes.size(), NAN);
  }
};

Graph Graph::edited(BySide<Keys> new_keys, const Edges& edits) const {
  Graph graph = *this;
  for (int side : {kUser, kItem}) graph.add_nodes(side, new_keys[side]);
  edits.check(graph.sizes_);
  for (uint8_t relation : edits.relations) {
    require(relation < kMaxRelations || relation == kNoRating, "too many rating levels");
  }
  for (int side : {kUser, kItem}) graph.edit_rows(side, edits);
  return graph;
}

void Graph::edit_rows(int side, const Edges& edits) {
  const auto own = edits.nodes[side], other = edits.nodes[1 - side];
  const auto before = [&](uint32_t a, uint32_t b) { return precedes(1 - side, a, b); };
  std::vector<size_t> order(own.size);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return own[a] != own[b] ? own[a] < own[b] : before(other[a], other[b]);
  });
  const auto or_null = [](const auto& column) { return column.size ? column.data : nullptr; };
  const Row given{other.data, edits.relations.data, edits.scores.data};
  const Details given_details{or_null(edits.values), or_null(edits.times)};

  for (size_t next = 0, end = 0; next < order.size();) {
    const uint32_t node = own[order[next]];
    while (end < order.size() && own[order[end]] == node) ++end;
    const Row old = row(side, node);
    const Details old_details = details(side, node);
    const auto merged = std::make_shared<EditedRow>(
        old.size + end - next, side == kUser && (old_details.values || given_details.values),
        old_details.times || given_details.times);
    uint32_t kept = 0;
    for (; next < end; ++next) {
      const size_t edit = order[next];
      if (next + 1 < end && other[order[next + 1]] == other[edit]) continue;
      const uint32_t place =
          std::lower_bound(old.nodes + kept, old.nodes + old.size, other[edit], before) - old.nodes;
      merged->append(old, old_details, kept, place);
      kept = place + (place < old.size && old.nodes[place] == other[edit]);
      if (edits.relations[edit] != kNoRating) merged->append(given, given_details, edit, edit + 1);
    }
    merged->append(old, old_details, kept, old.size);

    const size_t size = merged->nodes.size();
    if (side == kUser && merged->has_times) {
      number_turns({merged->times.data(), size}, key(side, node), room(merged->turns, size));
    }
    set_row(side, node,
            {merged->nodes.data(), merged->relations.data(), merged->scores.data(), nullptr,
             static_cast<uint32_t>(size)},
            {merged->values.data(), merged->times.data(), merged->turns.data()});
    Page& page = own_page(side, node);
    page.owners[node % kPage] = merged;
    if (old.size == 0) page.is_newcomer[node % kPage] = true;
  }
}

}  // namespace igmc
