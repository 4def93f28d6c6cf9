#include "head/head.hpp"

#include <array>

#include "packed/coins.hpp"
#include "parallel.hpp"
#include "rgcn/dense.hpp"

namespace igmc {
namespace {

constexpr size_t kTileRows = 6, kBlockRows = 8 * kTileRows;  // a block stays in cache
constexpr size_t kProductsPerShare = 1 << 19;                // fewer do not repay a thread

template <class Float>
std::array<Span<Float>, 5> each(const HeadParameters<Float>& of) {
  return {of.hidden_weight, of.hidden_bias, of.output_weight, of.output_bias, of.shortcut};
}

// A checked call, whose rows are cut into one share for each thread.
struct Call {
  const HeadParameters<const float>& weights;
  const HeadBatch& batch;
  size_t width, outputs, inputs, shares;

  Call(const HeadParameters<const float>& weights, const HeadBatch& batch, size_t threads)
      : weights(weights),
        batch(batch),
        width(weights.hidden_bias.size),
        outputs(weights.output_bias.size) {
    require(threads >= 1 && threads <= kMaxThreads, "threads out of range");
    require(width > 0 && width % kHiddenStep == 0, "a head's hidden width is a multiple of 32");
    inputs = weights.hidden_weight.size / width;
    require(inputs > 0 && outputs > 0 && weights.hidden_weight.size == inputs * width &&
                weights.output_weight.size == outputs * width &&
                fits_or_is_empty(weights.shortcut.size, outputs * inputs),
            "a head's weights do not fit each other");
    require(batch.x.size == batch.rows * inputs &&
                fits_or_is_empty(batch.mask.size, batch.rows * width),
            "the rows or the mask do not fit the head");
    shares = std::clamp<size_t>(batch.rows * inputs * width / kProductsPerShare, 1, threads);
  }

  static bool fits_or_is_empty(size_t size, size_t wanted) { return size == 0 || size == wanted; }
  size_t first_row(size_t share) const { return batch.rows * share / shares; }
  size_t padded_inputs() const { return (inputs + kHiddenStep - 1) / kHiddenStep * kHiddenStep; }
};

struct Scratch {
  FloatBuffer hidden, x, weights, sums[5];
};

Shelf<std::vector<Scratch>> spare_scratch;

struct Forward {
  template <class Isa>
  static IGMC_INLINE void run(const Call& call, size_t share, float* kept, float* outputs,
                              Scratch& scratch) {
    const auto& weights = call.weights;
    const size_t width = call.width, inputs = call.inputs, end = call.first_row(share + 1);
    float* const hidden = scratch.hidden.resize(kTileRows * width);
    for (size_t first = call.first_row(share); first < end; first += kTileRows) {
      const size_t rows = std::min(kTileRows, end - first);
      const float* x = &call.batch.x[first * inputs];
      if (rows < kTileRows) {  // a smaller tile may be compiled to round differently
        float* padded = scratch.x.zeros(kTileRows * inputs);
        std::copy_n(x, rows * inputs, padded);
        x = padded;
      }
      for (size_t column = 0; column < width; column += 2 * Isa::kLanes) {
        multiply_tile<Isa::kLanes, kTileRows, false>({x, inputs, 1}, &weights.hidden_weight[column],
                                                     inputs, width, hidden + column);
      }
      for (size_t row = 0; row < rows; ++row) {
        float* __restrict own = hidden + row * width;
        for (size_t k = 0; k < width; ++k) {
          const float sum = own[k] + weights.hidden_bias[k];
          own[k] = sum < 0 ? 0 : sum;  // NaN passes through
        }
        if (call.batch.mask.size) {
          for (size_t k = 0; k < width; ++k) own[k] *= call.batch.mask[(first + row) * width + k];
        }
        for (size_t output = 0; output < call.outputs; ++output) {
          float sum = weights.output_bias[output] +
                      dot<Isa::kLanes>(own, &weights.output_weight[output * width], width);
          if (weights.shortcut.size) {
            sum += dot<Isa::kLanes>(x + row * inputs, &weights.shortcut[output * inputs], inputs);
          }
          outputs[(first + row) * call.outputs + output] = sum;
        }
      }
      if (kept) std::copy_n(hidden, rows * width, kept + first * width);
    }
  }
};

struct Returning {
  const float *hidden, *d_outputs;
  const float* transposed;  // [hidden, padded inputs], if there is a d_x
  float* d_x;
};

struct Backward {
  template <class Isa>
  static IGMC_INLINE void run(const Call& call, size_t share, const Returning& back,
                              const HeadParameters<float>& sums, Scratch& scratch) {
    constexpr int kLanes = Isa::kLanes;
    const auto& weights = call.weights;
    const size_t width = call.width, inputs = call.inputs, outputs = call.outputs;
    const size_t padded = call.padded_inputs(), end = call.first_row(share + 1);
    float* const d_hidden = scratch.hidden.resize(kBlockRows * width);
    float* const d_padded = scratch.x.resize(kBlockRows * padded);
    for (size_t first = call.first_row(share); first < end; first += kBlockRows) {
      const size_t rows = std::min(kBlockRows, end - first);
      const float *x = &call.batch.x[first * inputs], *hidden = back.hidden + first * width;
      const float* d_out = back.d_outputs + first * outputs;
      multiply<kLanes, true>({d_out, 1, outputs}, hidden, outputs, rows, width,
                             sums.output_weight.data);
      multiply<kLanes, false>({d_out, outputs, 1}, weights.output_weight.data, rows, outputs, width,
                              d_hidden);
      for (size_t at = 0; at < rows * width; ++at) {
        d_hidden[at] = hidden[at] == 0 ? 0 : d_hidden[at];
      }
      if (call.batch.mask.size) {
        const float* mask = &call.batch.mask[first * width];
        for (size_t at = 0; at < rows * width; ++at) d_hidden[at] *= mask[at];
      }
      multiply<kLanes, true>({x, 1, inputs}, d_hidden, inputs, rows, width,
                             sums.hidden_weight.data);
      if (back.d_x) {
        multiply<kLanes, false>({d_hidden, width, 1}, back.transposed, rows, width, padded,
                                d_padded);
      }
      for (size_t row = 0; row < rows; ++row) {
        add_scaled(d_hidden + row * width, 1, width, sums.hidden_bias.data);
        add_scaled(d_out + row * outputs, 1, outputs, sums.output_bias.data);
        float* d_row = d_padded + row * padded;
        for (size_t output = 0; weights.shortcut.size && output < outputs; ++output) {
          const float factor = d_out[row * outputs + output];
          add_scaled(x + row * inputs, factor, inputs, &sums.shortcut[output * inputs]);
          if (back.d_x) add_scaled(&weights.shortcut[output * inputs], factor, inputs, d_row);
        }
        if (back.d_x) std::copy_n(d_row, inputs, back.d_x + (first + row) * inputs);
      }
    }
  }
};

const float* transpose_hidden_weight(const Call& call, FloatBuffer& buffer) {
  const size_t padded = call.padded_inputs();
  float* transposed = buffer.zeros(call.width * padded);
  transpose(call.weights.hidden_weight.data, call.inputs, call.width, transposed, padded);
  return transposed;
}

struct DrawMask {
  template <class Isa>
  static IGMC_INLINE void run(Span<const uint64_t> seeds, double rate, Span<float> mask) {
    const float kept = static_cast<float>(1 / (1 - rate));
    for (size_t row = 0; row < seeds.size; ++row) {
      const Coins coins(seeds[row], rate);
      const uint32_t half = static_cast<uint32_t>(mask.size / seeds.size / 2);
      float *first = &mask[row * 2 * half], *second = first + half;
      for (uint32_t at = 0; at < half; ++at) {
        const uint32_t tosses = coins.toss_two(at);
        first[at] = tosses & 1 ? kept : 0;
        second[at] = tosses & 2 ? kept : 0;
      }
    }
  }
};

}  // namespace

void dropout_mask(Span<const uint64_t> seeds, double rate, Span<float> mask) {
  require(rate >= 0 && rate < 1, "dropout needs a rate from 0 to below 1");
  require(seeds.size == 0 || mask.size % (seeds.size * kHiddenStep) == 0,
          "a head's hidden width is a multiple of 32");
  dispatch<DrawMask>(seeds, rate, mask);
}

void head_forward(const HeadParameters<const float>& weights, const HeadBatch& batch,
                  Span<float> hidden, Span<float> outputs, size_t threads) {
  const Call call(weights, batch, threads);
  require(outputs.size == batch.rows * call.outputs &&
              Call::fits_or_is_empty(hidden.size, batch.rows * call.width),
          "the results do not fit the head");
  auto held = spare_scratch.take();
  Scratch* scratch = room(*held, call.shares);
  parallel_for(call.shares, threads, [&](size_t share, size_t) {
    dispatch<Forward>(call, share, hidden.size ? hidden.data : nullptr, outputs.data,
                      scratch[share]);
  });
  spare_scratch.put_back(std::move(held));
}

void head_backward(const HeadParameters<const float>& weights, const HeadBatch& batch,
                   Span<const float> hidden, Span<const float> d_outputs,
                   const HeadParameters<float>& gradients, Span<float> d_x, size_t threads) {
  const Call call(weights, batch, threads);
  require(hidden.size == batch.rows * call.width && d_outputs.size == batch.rows * call.outputs &&
              Call::fits_or_is_empty(d_x.size, batch.x.size),
          "the gradient does not fit the forward pass");
  const auto totals = each(gradients);
  for (size_t part = 0; part < totals.size(); ++part) {
    require(totals[part].size == each(weights)[part].size, "the gradients do not fit the head");
    std::fill(totals[part].begin(), totals[part].end(), 0.0f);
  }
  auto held = spare_scratch.take();
  Scratch* scratch = room(*held, call.shares);
  Returning back{hidden.data, d_outputs.data, nullptr, d_x.size ? d_x.data : nullptr};
  if (back.d_x) back.transposed = transpose_hidden_weight(call, scratch->weights);
  parallel_for(call.shares, threads, [&](size_t share, size_t) {
    const auto sums = [&](size_t part) {
      const size_t size = totals[part].size;
      return share ? Span<float>{scratch[share].sums[part].zeros(size), size} : totals[part];
    };
    dispatch<Backward>(call, share, back,
                       HeadParameters<float>{sums(0), sums(1), sums(2), sums(3), sums(4)},
                       scratch[share]);
  });
  for (size_t share = 1; share < call.shares; ++share) {
    for (size_t part = 0; part < totals.size(); ++part) {
      add_scaled(scratch[share].sums[part].data(), 1, totals[part].size, totals[part].data);
    }
  }
  spare_scratch.put_back(std::move(held));
}

}  // namespace igmc
