#include "nets/plain_net.hpp"

#include <algorithm>

namespace reverie {

PlainNet PlainNet::make(ImageShape input, int64_t width, Initializer& initializer) {
  const auto stage = [&](int64_t in, int64_t out, int64_t kernel = 3, int64_t stride = 1) {
    Conv conv = initializer.conv(in, out, kernel, /*bias=*/false);
    conv.stride = stride;
    return sequence(conv, Initializer::batch_norm(out), LeakyRelu{0});
  };
  Network early = stage(input.channels, width, 5, 2);
  early = early + stage(width, width) + sequence(AveragePool{});
  early = early + stage(width, 2 * width);
  early = early + stage(2 * width, 2 * width);
  return {early, sequence(AveragePool{}) + stage(2 * width, 4 * width),
          stage(4 * width, 4 * width)};
}

Network PlainNet::top() const {
  return early + fifth + sixth + sequence(GridPool{1});
}

Network PlainNet::pyramid() const {
  const auto tap = [](const Network& deeper) {
    return sequence(Concat{{sequence(GridPool{2, 0.45}), deeper}});
  };
  return early + tap(fifth + tap(sixth + sequence(GridPool{1}))) + sequence(SquareRoot{});
}

bool PlainNet::same_as(const PlainNet& other) const {
  const auto same = [](const auto& ours, const auto& theirs) {
    return ours.second.cpu().equal(theirs.second.cpu());
  };
  return std::ranges::equal(tensors_of(PlainNet(*this).slots("")),
                            tensors_of(PlainNet(other).slots("")), same);
}

Slots PlainNet::slots(const std::string& name) {
  return reverie::slots(early, name + ".early") + reverie::slots(fifth, name + ".fifth") +
         reverie::slots(sixth, name + ".sixth");
}

}  // namespace reverie
