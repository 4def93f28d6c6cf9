#include "rgcn/inbox.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "rgcn/rgcn.hpp"
#include "simd.hpp"

namespace igmc {
namespace {

// Dropped edges go to bins past the real ones. With one bin, each would wait for the one before.
constexpr uint32_t kDiscardBins = 16;
constexpr uint32_t kStep = 16;  // nodes are padded to whole vectors

// The steps of Inbox::fill. There is a bin for each relation and node.
template <int Lanes>
class Sorter {
 public:
  IGMC_INLINE Sorter(Inbox& inbox, const Unpacked& subgraph, uint32_t relations,
                     std::vector<uint32_t>& scratch)
      : inbox_(inbox),
        subgraph_(subgraph),
        nodes_(subgraph.nodes),
        edges_(subgraph.edges),
        relations_(relations),
        stride_((nodes_ + kStep - 1) / kStep * kStep),
        real_bins_(stride_ * relations) {
    const size_t zeros = size_t{real_bins_} + kDiscardBins + 2 * stride_;
    bins_ = room(scratch, zeros + 3 * size_t{edges_});
    std::fill_n(bins_, zeros, 0);
    is_heard_ = bins_ + real_bins_ + kDiscardBins, degrees_ = is_heard_ + stride_;
    user_bins_ = degrees_ + stride_, item_bins_ = user_bins_ + edges_;
    heard_ends_ = item_bins_ + edges_;
    inbox.nodes = nodes_;
  }

  IGMC_INLINE void count_messages() {
    assign_bins(user_bins_, item_bins_, heard_ends_);
    uint32_t *const bins = bins_, *const is_heard = is_heard_;
    const uint32_t *user_bins = user_bins_, *item_bins = item_bins_, *heard_ends = heard_ends_;
    in_blocks([=](size_t first, auto size) IGMC_LAMBDA {
      constexpr int kCount = decltype(size)::value;
      uint32_t at_users[kCount], at_items[kCount], ends[kCount];
      IGMC_EACH(k, kCount) {
        at_users[k] = user_bins[first + k], at_items[k] = item_bins[first + k];
        ends[k] = heard_ends[first + k];
      }
      IGMC_EACH(k, kCount)++ bins[at_users[k]], ++bins[at_items[k]], is_heard[ends[k]] = 1;
    });
  }

  IGMC_INLINE void order_nodes() {
    const uint32_t nodes = nodes_, *is_heard = is_heard_;
    uint32_t* order = room(inbox_.order, size_t{nodes} + 1);
    order[0] = 0, order[1] = 1;
    uint32_t count = inbox_.reached[kToTargets] = kTargets;
    for (uint32_t node = kTargets; node < nodes; ++node) {
      order[count] = node;
      count += is_heard[node];
    }
    inbox_.reached[kToHeard] = count;
    for (uint32_t node = kTargets; count < nodes; ++node) {
      order[count] = node;
      count += !is_heard[node];
    }
    inbox_.reached[kToAll] = nodes;
  }

  // Finds the relations that occur, the nodes' degrees and the number of groups.
  IGMC_INLINE void survey() {
    using Counts = typename Floats<Lanes>::UnalignedIntegers;
    const size_t vectors = stride_ / Lanes;
    Counts *degrees = reinterpret_cast<Counts*>(degrees_), *bins = reinterpret_cast<Counts*>(bins_);
    inbox_.sections.clear();
    for (uint32_t relation = 0; relation < relations_; ++relation, bins += vectors) {
      Counts filled = {};
      for (size_t at = 0; at < vectors; ++at) {
        degrees[at] += bins[at];
        filled -= -bins[at] >> 31;
      }
      uint32_t groups = 0;
      for (int lane = 0; lane < Lanes; ++lane) groups += filled[lane];
      if (groups) inbox_.sections.push_back({relation, 0, {}});
      groups_ += groups;
    }
  }

  IGMC_INLINE void find_scales(bool normalise) {
    float* scales = room(inbox_.scales, stride_);
    if (!normalise) return void(std::fill_n(scales, stride_, 1.0f));
    for (size_t node = 0, stride = stride_; node < stride; ++node) {
      scales[node] = 1 / std::sqrt(static_cast<float>(static_cast<int32_t>(degrees_[node]) + 3));
    }
  }

  IGMC_INLINE void list_groups() {
    uint32_t* receivers = room(inbox_.receivers, size_t{groups_} + 1);
    uint32_t* relations = room(inbox_.relations, size_t{groups_} + 1);
    const uint32_t *order = inbox_.order.data(), nodes = nodes_, stride = stride_, *bins = bins_;
    uint32_t count = 0;
    // A group costs one matrix product by relation. A node costs four by base, and the mixing.
    inbox_.by_relation = relations_ <= kMaxRelationMatrices && groups_ <= (kBases + 1) * nodes;
    if (inbox_.by_relation) {
      for (Inbox::Section& section : inbox_.sections) {
        const uint32_t* sizes = bins + section.relation * stride;
        section.first = count;
        for (uint32_t reach = 0, turn = 0; reach < kReaches; ++reach) {
          for (const uint32_t end = inbox_.reached[reach]; turn < end; ++turn) {
            const uint32_t node = order[turn];
            receivers[count] = node;
            count += sizes[node] != 0;
          }
          section.ends[reach] = count;
        }
        std::fill(relations + section.first, relations + count, uint32_t{section.relation});
      }
      return;
    }
    uint32_t* first_groups = room(inbox_.first_groups, size_t{nodes} + 1);
    for (uint32_t turn = 0; turn < nodes; ++turn) {
      const uint32_t node = order[turn];
      first_groups[turn] = count;
      for (const Inbox::Section& section : inbox_.sections) {
        const uint32_t relation = section.relation;
        receivers[count] = node, relations[count] = relation;
        count += bins[relation * stride + node] != 0;
      }
    }
    first_groups[nodes] = count;
  }

  // Turns each bin's count into the place of its first sender, and puts the senders there.
  IGMC_INLINE void place_senders() {
    const uint32_t groups = groups_, blank = nodes_, stride = stride_;
    const size_t most = 2 * size_t{edges_} + groups + 2;
    uint32_t *senders = room(inbox_.senders, most), *const bins = bins_;
    uint32_t* first_pairs = room(inbox_.first_pairs, size_t{groups} + 1);
    uint8_t* opens = room(inbox_.opens, most / 2);
    std::fill_n(opens, most / 2, 0);
    const uint32_t *receivers = inbox_.receivers.data(), *relations = inbox_.relations.data();
    uint32_t pairs = 0;
    for (uint32_t group = 0; group < groups; ++group) {
      const uint32_t size =
          std::exchange(bins[relations[group] * stride + receivers[group]], 2 * pairs);
      first_pairs[group] = pairs;
      opens[pairs] = 1;
      pairs += (size + 1) / 2;
      senders[2 * pairs - 1] = blank;
    }
    first_pairs[groups] = pairs;
    uint32_t total = 2 * pairs;
    for (uint32_t bin = 0; bin < kDiscardBins; ++bin) {
      total += std::exchange(bins[real_bins_ + bin], total);
    }

    const uint32_t *users = subgraph_.users.data(), *items = subgraph_.items.data();
    const uint32_t *user_bins = user_bins_, *item_bins = item_bins_;
    in_blocks([=](size_t first, auto size) IGMC_LAMBDA {
      constexpr int kCount = decltype(size)::value;
      uint32_t at_users[kCount], at_items[kCount];
      IGMC_EACH(k, kCount) at_users[k] = user_bins[first + k], at_items[k] = item_bins[first + k];
      IGMC_EACH(k, kCount) at_users[k] = bins[at_users[k]]++, at_items[k] = bins[at_items[k]]++;
      IGMC_EACH(k, kCount)
      senders[at_users[k]] = items[first + k], senders[at_items[k]] = users[first + k];
    });
  }

 private:
  // Calls visit(first edge, a constant count). A load may wait until the address of every store
  // before it is known, so a block finds all its addresses first.
  template <class Visit>
  IGMC_INLINE void in_blocks(const Visit& visit) const {
    constexpr int kBlock = 4;
    const size_t edges = edges_, whole = edges / kBlock * kBlock;
    for (size_t at = 0; at < whole; at += kBlock) visit(at, std::integral_constant<int, kBlock>{});
    for (size_t at = whole; at < edges; ++at) visit(at, std::integral_constant<int, 1>{});
  }

  // An edge's heard end is the one that a target hears, or else the target user.
  IGMC_INLINE void assign_bins(uint32_t* __restrict user_bins, uint32_t* __restrict item_bins,
                               uint32_t* __restrict heard_ends) const {
    const uint32_t *users = subgraph_.users.data(), *items = subgraph_.items.data();
    const uint8_t *levels = subgraph_.relations, *directions = subgraph_.directions.data();
    const uint32_t edges = edges_, stride = stride_, real_bins = real_bins_;
    for (uint32_t edge = 0; edge < edges; ++edge) {
      const uint32_t discard = real_bins + edge % kDiscardBins, kept = directions[edge];
      const uint32_t user = users[edge], item = items[edge], first = levels[edge] * stride;
      const uint32_t to_user = -(kept / kToUser & 1), to_item = -(kept / kToItem & 1);
      user_bins[edge] = ((first + user) & to_user) | (discard & ~to_user);
      item_bins[edge] = ((first + item) & to_item) | (discard & ~to_item);
      const uint32_t heard_by_user = user == 0 ? item & to_user : 0;
      heard_ends[edge] = item == 1 ? user & to_item : heard_by_user;
    }
  }

  Inbox& inbox_;
  const Unpacked& subgraph_;
  const uint32_t nodes_, edges_, relations_, stride_, real_bins_;
  uint32_t groups_ = 0;
  uint32_t* bins_;
  uint32_t *is_heard_, *degrees_;                   // of each node
  uint32_t *user_bins_, *item_bins_, *heard_ends_;  // of each edge
};

struct Sort {
  template <class Isa>
  static IGMC_INLINE void run(Inbox& inbox, const Unpacked& subgraph, uint32_t relations,
                              bool normalise, std::vector<uint32_t>& scratch) {
    Sorter<Isa::kLanes> sorter(inbox, subgraph, relations, scratch);
    sorter.count_messages();
    sorter.order_nodes();
    sorter.survey();
    sorter.find_scales(normalise);
    sorter.list_groups();
    sorter.place_senders();
  }
};

}  // namespace

void Inbox::fill(const Unpacked& subgraph, uint32_t relation_count, bool normalise,
                 std::vector<uint32_t>& scratch) {
  dispatch<Sort>(*this, subgraph, relation_count, normalise, scratch);
}

}  // namespace igmc
