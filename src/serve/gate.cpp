#include "serve/gate.hpp"

#include <arpa/inet.h>
#include <sodium.h>

#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "serve/refusal.hpp"

namespace reverie::serving {
namespace {

constexpr std::size_t kLeastTokenLetters = 16;

std::string random_token() {
  std::array<unsigned char, 16> bytes{};
  if (sodium_init() < 0) fail("cannot start libsodium");
  randombytes_buf(bytes.data(), bytes.size());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

bool names_loopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "::1" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 &&
          ntohl(address.s_addr) >> 24U == IN_LOOPBACKNET);
}

/// Browsers say where a request comes from, and a page cannot change that.
bool is_from_another_site(const Request& request) {
  if (const std::string site = request.header("sec-fetch-site"); !site.empty())
    return site != "same-origin" && site != "none";
  const std::string origin = request.header("origin");
  return !origin.empty() && !origin.ends_with("://" + request.header("host"));
}

}  // namespace

Gate::Gate(const ServerOptions& options)
    : token_(options.token.empty() ? random_token() : options.token),
      is_loopback_(names_loopback(ascii_lower(options.host))),
      rate_(options.most_rate),
      turns_left_(rate_) {
  const auto fits_a_url = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("-._~+/=").contains(static_cast<char>(letter));
  };
  if (token_.size() < kLeastTokenLetters || !std::ranges::all_of(token_, fits_a_url))
    fail<UsageError>("a token needs at least {} letters, digits or any of -._~+/=",
                     kLeastTokenLetters);
}

void Gate::require_own_host(const Request& request) const {
  const std::string host = ascii_lower(request.header("host"));
  if (is_loopback_ && !names_loopback(host.ends_with(']') ? host : host.substr(0, host.rfind(':'))))
    throw Refusal(Status::forbidden,
                  "this server answers only to localhost; start it with --host for other names");
}

void Gate::admit(const Request& request) {
  if (is_from_another_site(request))
    throw Refusal(Status::forbidden, "another site's page cannot use this server");
  constexpr std::string_view kScheme = "bearer ";
  const std::string given = request.header("authorization");
  if (given.size() != kScheme.size() + token_.size() || !ascii_lower(given).starts_with(kScheme) ||
      sodium_memcmp(&given[kScheme.size()], token_.data(), token_.size()) != 0)
    throw Refusal(Status::unauthorized,
                  "send the server's token, as 'Authorization: Bearer TOKEN'");
  take_turn();
}

void Gate::take_turn() {
  const std::scoped_lock lock(lock_);
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> since = now - std::exchange(last_turn_, now);
  turns_left_ = std::min(rate_, turns_left_ + (since.count() * rate_));
  if (turns_left_ < 1)
    throw Refusal(Status::too_many_requests,
                  fmt::format("over the limit of {} requests a second", rate_));
  --turns_left_;
}

}  // namespace reverie::serving
