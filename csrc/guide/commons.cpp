#include "guide/commons.hpp"

#include <algorithm>
#include <utility>

namespace igmc {
namespace {

constexpr uint32_t kFewestRaters = 24;  // with fewer, comparing afresh beats a read from memory
constexpr size_t kMostStale = 8;

uint64_t last_counted_key(const Graph& graph, uint32_t item) {
  if (item >= graph.size(kItem) || graph.row(kItem, item).size <= kMaxRaters) return UINT64_MAX;
  return graph.key(kUser, graph.row(kItem, item).nodes[kMaxRaters - 1]);
}

void prefetch(Span<const Commons::Lead> leads) {
  for (size_t at = 0; at < std::min<size_t>(leads.size, 128); at += 16)
    __builtin_prefetch(&leads[at]);
}

// How many of a row's raters have a key of at most `key`.
uint32_t raters_up_to(const Graph& graph, const Row& row, uint64_t key) {
  if (key == UINT64_MAX) return row.size;
  const auto counts = [&](uint32_t user) { return graph.key(kUser, user) <= key; };
  return std::partition_point(row.nodes, row.nodes + row.size, counts) - row.nodes;
}

}  // namespace

int32_t Commons::item_offset(const Moments& of) const {
  return most_items_ ? 4 * to_residual(shared_offset(of)) : shared_offset(of);
}

Span<const Commons::Lead> Commons::leads(uint32_t user) const {
  if (user >= leads_.size()) return {};
  return {leads_[user].data(), leads_[user].size()};
}

const Commons::Lead* Commons::find_lead(uint32_t user, uint32_t slot) const {
  const auto own = leads(user);
  if (own.size == 0) return nullptr;
  const Lead* found = own.data;
  for (size_t span = own.size; span > 1; span -= span / 2) {
    found += found[span / 2 - 1].slot < slot ? span / 2 : 0;
  }
  return found->slot == slot ? found : nullptr;
}

std::pair<uint32_t, uint32_t> Commons::between_ends(const Graph& graph, uint32_t slot,
                                                    uint32_t end) const {
  const Row& row = graph.row(kItem, kept_[slot].item);
  const uint64_t last_key = kept_[slot].last_key;
  uint32_t counted = last_key == UINT64_MAX ? row.size : std::min(row.size, kMaxRaters);
  while (counted < row.size && graph.key(kUser, row.nodes[counted]) == last_key) ++counted;
  return std::minmax(counted, end);
}

// One user's terms in the row of one of their leads.
void Commons::add_terms(uint32_t user, const Lead* row, uint32_t sign) {
  Cell* sums = cells(row->slot);
  const uint32_t own = sign * row->lead;
  const Cell fixed{0, own, 0, sign};
  for (const Lead* other = leads_[user].data(); other <= row; ++other) {
    const uint32_t lead = other->lead;
    sums[other->slot] += fixed + Cell{own * lead, 0, sign * lead, 0};
  }
}

const Commons::Cell* Commons::row(const Graph& graph, uint32_t slot) {
  Kept& kept = kept_[slot];
  std::call_once(kept.once, [&] {
    const auto add = [&](uint32_t user) {
      if (const Lead* lead = find_lead(user, slot)) add_terms(user, lead, 1);
    };
    const Row& raters = graph.row(kItem, kept.item);
    for (uint32_t at = 0, end = between_ends(graph, slot, 0).second; at < end; ++at) {
      const uint32_t user = raters.nodes[at];
      if (at + 2 < end) prefetch(leads(raters.nodes[at + 2]));
      if (std::find(stale_.begin(), stale_.end(), user) == stale_.end()) add(user);
    }
    for (uint32_t user : stale_) add(user);
    kept.is_made = true;
  });
  return cells(slot);
}

void Commons::describe(const Graph& graph, uint32_t user) {
  const Moments& moments = graph.moments(kUser, user);
  user_offsets_[user] = static_cast<int16_t>(shared_offset(moments));
  standings_[user] = {user_inverse_norms(moments, std::max<int64_t>(moments.count - 1, 0)),
                      user_offsets_[user]};
}

void Commons::start(const Graph& graph) {
  const size_t users = graph.size(kUser);
  room(user_offsets_, users), room(standings_, users);
  for (uint32_t user = 0; user < users; ++user) describe(graph, user);

  const auto items = most_rated(graph, most_items_.value_or(0), kFewestRaters);
  kept_ = std::vector<Kept>(items.size());
  slots_.assign(graph.size(kItem), kNoSlot);
  std::vector<uint32_t> counts(users);
  const auto each_counted = [&](uint32_t slot, auto visit) {
    const Row& row = graph.row(kItem, items[slot]);
    const uint32_t end = between_ends(graph, slot, 0).second;
    for (uint32_t at = 0; at < end; ++at) visit(row.nodes[at], row.scores[at]);
  };
  for (uint32_t slot = 0; slot < items.size(); ++slot) {
    slots_[kept_[slot].item = items[slot]] = slot;
    kept_[slot].last_key = last_counted_key(graph, items[slot]);
    each_counted(slot, [&](uint32_t user, int16_t) { ++counts[user]; });
  }
  leads_.assign(users, {});
  for (uint32_t user = 0; user < users; ++user) leads_[user].reserve(counts[user]);
  for (uint16_t slot = 0; slot < items.size(); ++slot) {
    each_counted(slot, [&](uint32_t user, int16_t score) {
      const auto lead = static_cast<int16_t>(to_residual(score - user_offsets_[user]));
      leads_[user].push_back({slot, lead});
      kept_[slot].moments.add(lead);
    });
  }
  stale_.clear();
  table_.reset(triangle(items.size()) * sizeof(Cell));
}

std::vector<Commons::Lead> Commons::present_leads(const Graph& graph, uint32_t user) const {
  std::vector<Lead> found;
  if (user >= graph.size(kUser)) return found;
  const Row& row = graph.row(kUser, user);
  for (uint32_t at = 0; at < row.size; ++at) {
    const uint32_t kept = slot(row.nodes[at]);
    if (kept == kNoSlot || graph.key(kUser, user) > kept_[kept].last_key) continue;
    const auto lead = static_cast<int16_t>(to_residual(row.scores[at] - user_offsets_[user]));
    found.push_back({static_cast<uint16_t>(kept), lead});
  }
  std::sort(found.begin(), found.end(), [](Lead a, Lead b) { return a.slot < b.slot; });
  return found;
}

void Commons::refresh(const Graph& graph, uint32_t user) {
  const auto add_all = [&](int sign) {
    for (const Lead& lead : leads_[user]) {
      kept_[lead.slot].moments.add(lead.lead, sign);
      if (kept_[lead.slot].is_made) add_terms(user, &lead, sign);
    }
  };
  add_all(-1);
  leads_[user] = present_leads(graph, user);
  add_all(1);
}

void Commons::follow(const Graph& last, const Graph& graph, const std::vector<uint32_t>& users) {
  const size_t size = graph.size(kUser);
  room(user_offsets_, size), room(standings_, size), room(leads_, size);
  for (uint32_t user : users) {
    if (user < size) describe(graph, user);
  }
  // An edit to a much rated item also moves other raters into its count, or out of it.
  std::vector<uint32_t> changed = users;
  for (uint32_t item : graph.differences(kItem, last)) {
    if (slot(item) == kNoSlot) continue;
    const uint64_t now = last_counted_key(graph, item);
    const uint64_t before = std::exchange(kept_[slot(item)].last_key, now);
    if (item >= graph.size(kItem)) continue;
    const Row& row = graph.row(kItem, item);
    changed.insert(changed.end(), row.nodes + raters_up_to(graph, row, std::min(before, now)),
                   row.nodes + raters_up_to(graph, row, std::max(before, now)));
  }
  for (uint32_t user : changed) {
    stale_.erase(std::remove(stale_.begin(), stale_.end(), user), stale_.end());
    if (present_leads(graph, user) != leads_[user]) stale_.push_back(user);
    if (stale_.size() > kMostStale) {
      refresh(graph, stale_.front());
      stale_.erase(stale_.begin());
    }
  }
}

}  // namespace igmc
