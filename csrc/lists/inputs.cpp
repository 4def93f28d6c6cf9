#include "lists/inputs.hpp"

#include <algorithm>
#include <cmath>

#include "guide/statistics.hpp"

namespace igmc {
namespace {

constexpr float kLargestInput = 127.0f / 32;  // shards hold inputs as bytes, in 32nds
const char* const kPlaneNames[kPlanes] = {"rated", "liked"};
const char* const kRidgeNames[kRidges] = {"loose", "firm"};
const char* const kRecencyNames[kRecencies] = {"latest", "recent", "lately"};

// Like a logarithm, but through zero.
float soft_log(float x) { return std::copysign(std::log(1 + std::abs(x)), x); }

// What is the same for all of one history's candidates.
struct Context {
  const Profile& profile;
  const std::vector<Signals>& shortlist;
  float users = 0, peer_weight = 0, best_likeness = 0, most_raters = 0;
  float popularity = 0;  // the mean logarithm, over the history
  double time_spread = 1;
};

// Calls put(function of a candidate's signals, the parts of its name...) for each input in turn.
template <class Put>
void for_each_input(const Context& context, Put put) {
  const Profile& profile = context.profile;
  const bool is_timed = profile.is_timed;
  const auto constant = [&](float value, auto... name) {
    put([=](const Signals&) { return value; }, name...);
  };
  // Against the best on the shortlist. Returns that.
  const auto relative = [&](auto get, auto... name) {
    float best = 0;
    for (const Signals& signals : context.shortlist) best = std::max(best, std::abs(get(signals)));
    const float unit = 1 / (best + 1e-4f);
    put([&](const Signals& s) { return best ? soft_log(8 * unit * get(s)) : 0; }, name...);
    return best;
  };
  const auto with_level = [&](auto get, auto... name) {
    const float best = relative(get, name...);
    constant(best ? std::log(best + 1e-3f) / 3 : 0, name..., "best");
  };
#define IGMC_OF(expression) [&](const Signals& s) -> float { return expression; }

  constant(std::log(profile.count + 1.0f) / 2 - 1.5f, "history length");
  constant(1 / (profile.count + 1.0f), "history shortness");
  constant(profile.offset, "history offset");
  constant(2 * profile.mean_liking - 1, "history liking");
  const float top = std::log(context.most_raters + 1);
  constant(profile.count ? (context.popularity - top) / 2 + 1 : 0, "history popularity");
  constant((top - std::log(context.users + 1)) / 2 + 0.5f, "reach of the top item");
  constant(std::log(context.peer_weight + 1) / 2 - 1.5f, "peer weight");
  constant(3 * context.best_likeness - 1, "peer likeness");

  put(IGMC_OF((log_count(s.moments) - top) / 1.5f + 1), "popularity");
  put(IGMC_OF(3 / std::sqrt(s.moments.count + 1.0f)), "rarity");
  put(IGMC_OF(profile.count ? std::abs(log_count(s.moments) - context.popularity) : 0),
      "popularity gap");
  put(IGMC_OF(2 * offset(s.moments)), "offset");
  put(IGMC_OF(std::log((s.sums.liking + 300.0f) / (300 * (s.sums.raters + 1)))), "liking");
  put(IGMC_OF(std::log((s.sums.raters_with_all + 1.0f + profile.count) /
                       ((s.sums.raters + 1) * (profile.count + 1.0f))) /
              2),
      "activity of raters");

  for (int plane : {kRated, kLiked}) {
    const char* name = kPlaneNames[plane];
    for (size_t ridge = 0; ridge < kRidges; ++ridge) {
      with_level(IGMC_OF(s.regressed[plane][ridge][kWhole]), name, kRidgeNames[ridge]);
    }
    put(IGMC_OF(soft_log(10 * s.regressed[plane][1][kSurprise])), name, "surprise");
    relative(IGMC_OF(s.cosine[plane]), name, "cosine");
    put(IGMC_OF(3 * s.best_cosine[plane]), name, "nearest");
    relative(IGMC_OF(s.share_given[plane]), name, "share");
  }
  relative(IGMC_OF(s.walk), "liked squares");
  put(IGMC_OF(2 * s.alike_surprise / (s.alike_weight + 0.01f)), "surprise of the alike");
  put(IGMC_OF(soft_log(10 * s.disliked)), "like the disliked");
  const float per_peer = 1 / (context.peer_weight + 1);
  with_level(IGMC_OF(s.votes.rated * per_peer), "peers rated");
  relative(IGMC_OF(s.votes.liked), "peers liked");
  with_level(IGMC_OF(s.by_peers), "peers regressed");
  relative(IGMC_OF(s.votes.close), "nearest peers liked");
  put(IGMC_OF(2 * s.votes.surprise / (s.votes.rated + 2)), "surprise of the peers");

  const auto span = [&](double time) {
    return std::log(1e-5f + static_cast<float>(time / context.time_spread)) / 4 + 1.5f;
  };
  double tenth_time = profile.last_time;
  for (const Entry& entry : profile.entries) {
    if (entry.age < 10) tenth_time = std::min(tenth_time, entry.time);
  }
  constant(is_timed, "has times");
  constant(is_timed ? span(profile.last_time - profile.first_time) : 0, "history span");
  constant(is_timed ? span(profile.last_time - tenth_time) : 0, "recent span");
  constant(is_timed ? std::log(1 + profile.entries[0].age) : 0, "latest ties");
  for (size_t k = 0; k < kRecencies; ++k) {
    const char* name = kRecencyNames[k];
    relative(IGMC_OF(s.regressed[kRated][0][kRecent + k]), name, "rated");
    relative(IGMC_OF(s.regressed[kLiked][1][kRecent + k]), name, "liked");
    relative(IGMC_OF(s.recent_cosine[k]), name, "cosine");
    with_level(IGMC_OF(s.before[k]), name, "before");
    relative(IGMC_OF(s.after[k]), name, "after");
  }
  relative(IGMC_OF(s.votes.near), "recent peers near");
  relative(IGMC_OF(s.votes.next), "recent peers next");
  relative(IGMC_OF(s.votes.current), "recent peers current");
  const char* const trends[] = {"short", "medium", "long"};
  for (size_t k = 0; k < std::size(trends); ++k) relative(IGMC_OF(s.trend[k]), trends[k], "trend");
  put(IGMC_OF(is_timed ? std::log((s.earlier + 0.3f) / (s.moments.count + 0.6f)) / 2 : 0),
      "rated earlier");
#undef IGMC_OF
}

}  // namespace

const std::vector<std::string>& list_input_names() {
  static const auto names = [] {
    std::vector<std::string> found;
    const Profile profile{};
    const std::vector<Signals> none;
    for_each_input({profile, none}, [&](auto, const char* first, auto... rest) {
      ((found.emplace_back(first)), ..., found.back().append(" ").append(rest));
    });
    return found;
  }();
  return names;
}

void write_list_inputs(const Examiner& examiner, const std::vector<Signals>& candidates,
                       float* out) {
  const Profile& profile = examiner.profile();
  Context context{profile, examiner.shortlist(), examiner.users(), examiner.poll().total_weight(),
                  examiner.poll().best_likeness()};
  context.time_spread = examiner.time_spread();
  const auto sums = examiner.item_sums();
  for (const ItemSums& item : sums)
    context.most_raters = std::max<float>(context.most_raters, item.raters);
  for (const Entry& entry : profile.entries) {
    context.popularity += std::log(sums[entry.item].raters + 1.0f) / profile.entries.size();
  }
  const size_t width = list_input_names().size();
  for_each_input(context, [&, column = size_t{0}](auto get, auto...) mutable {
    for (size_t at = 0; at < candidates.size(); ++at) {
      out[at * width + column] =
          std::clamp<float>(get(candidates[at]), -kLargestInput, kLargestInput);
    }
    ++column;
  });
}

}  // namespace igmc
