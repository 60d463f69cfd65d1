// Tiny networks with the published tensor names. bench/backbone_check.py compares the real ones
// with their publishers' code.

#include "data/codecs.hpp"
#include "encoders/backbone_files.hpp"
#include "encoders/published_networks.hpp"
#include "files/helpers.hpp"
#include "files/server.hpp"
#include "store/safetensors.hpp"

namespace reverie::test {
namespace {

struct Made {
  std::uint64_t seed;
  NamedTensors tensors = {};

  void add(const std::string& name, at::IntArrayRef shape) {
    tensors[name] = Random(seed).fork(name).normal(shape) / 8;
  }

  void layer(const std::string& name, const std::vector<int64_t>& shape) {
    add(name + ".weight", shape);
    add(name + ".bias", {shape[0]});
  }

  void conv(const std::string& name, const std::string& norm, const std::vector<int64_t>& shape) {
    add(name + ".weight", shape);
    layer(norm, {shape[0]});
    add(norm + ".running_mean", {shape[0]});
    tensors[norm + ".running_var"] = Random(seed).uniform({shape[0]}, 0.01, 0.1);
  }
};

NamedTensors tiny_dinov2(std::uint64_t seed) {
  Made made{seed};
  made.add("embeddings.cls_token", {1, 1, 128});
  made.add("embeddings.position_embeddings", {1, 17, 128});
  made.layer("embeddings.patch_embeddings.projection", {128, 3, 4, 4});
  made.layer("layernorm", {128});
  for (const std::string part :
       {"attention.query", "attention.key", "attention.value", "output.dense"}) {
    made.layer("encoder.layer.0.attention." + part, {128, 128});
  }
  for (const std::string number : {"1", "2"}) {
    made.layer("encoder.layer.0.norm" + number, {128});
    made.add("encoder.layer.0.layer_scale" + number + ".lambda1", {128});
  }
  made.layer("encoder.layer.0.mlp.fc1", {32, 128});
  made.layer("encoder.layer.0.mlp.fc2", {128, 32});
  return made.tensors;
}

Tensor unit(const Tensor& rows) {
  return rows / rows.norm(2, 1, true);
}

class Backbone : public WithOwnCaches {
 protected:
  std::string folder(const std::string& name, const NamedTensors& tensors) const {
    write_tensor_file(scratch_ / (name + "/model.safetensors"), {{}, tensors});
    return scratch_ / name;
  }

  Tensor features(const NamedTensors& tensors, const std::string& layers = kLastLayerOnly) const {
    const Engine engine({.precision = "fp32"});
    const Tensor file = BackboneFiles(folder("net", tensors), "", engine.runtime()).weights();
    return forward(
        PublishedNetwork::read(file, {}, kSide, false, engine).features(parse_taps(layers)), input_,
        {engine});
  }

  static Learner learned(const std::string& backbone, Settings settings = {}) {
    settings.insert({{"backbone", backbone}, {"size", "16"}});
    Learner learner({.settings = settings});
    learner.learn(patterns({{"a", 12}, {"b", 12}}));
    return learner;
  }

  /// A hub with one revision of any repository.
  Reply hub(const Asked& asked) const {
    const auto found = files_.find(fs::path(asked.path).filename());
    if (found == files_.end()) return {.body = "", .status = "404 Not Found"};
    const std::string& body = found->second;
    return {body, fmt::format("X-Repo-Commit: {}\r\nETag: \"{}\"\r\n", commit_, sha256(body))};
  }

  void go_online(const Server& server) {
    set("HF_ENDPOINT", server.url());
    set("HF_HUB_OFFLINE", "");
  }

  const Tensor input_ = to_input(Random(0).integers({2, kSide, kSide, 3}, 256).to(at::kByte));
  const Tensor normalised_ =
      (((input_ + 1) / 2) - at::tensor({0.485F, 0.456F, 0.406F}).view({3, 1, 1})) /
      at::tensor({0.229F, 0.224F, 0.225F}).view({3, 1, 1});
  const Dataset probe_ = patterns({{"a", 3}, {"b", 3}}, 1);
  const std::string commit_ = std::string(40, 'c');
  const std::string weights_ = read_file(folder("served", tiny_dinov2(0)) + "/model.safetensors");
  std::map<std::string, std::string> files_ = {
      {"config.json", R"({"model_type": "dinov2", "hidden_size": 128, "num_attention_heads": 2})"},
      {"model.safetensors", weights_}};
};

TEST_F(Backbone, Dinov2IsATransformersClassToken) {
  NamedTensors t = tiny_dinov2(0);
  const std::string block = "encoder.layer.0.";
  const auto linear = [&](const std::string& name, const Tensor& x) {
    return at::linear(x, t[block + name + ".weight"], t[block + name + ".bias"]);
  };
  const auto norm = [&](const std::string& name, const Tensor& x) {
    return at::layer_norm(x, {128}, t[name + ".weight"], t[name + ".bias"], 1e-6);
  };
  const Tensor patches = at::conv2d(normalised_, t["embeddings.patch_embeddings.projection.weight"],
                                    t["embeddings.patch_embeddings.projection.bias"], 4);
  Tensor x = at::cat({t["embeddings.cls_token"].expand({2, 1, 128}), patches.flatten(2).mT()}, 1) +
             t["embeddings.position_embeddings"];
  const auto heads = [&](const std::string& part) {
    return linear("attention.attention." + part, norm(block + "norm1", x))
        .view({2, 17, 2, 64})
        .transpose(1, 2);
  };
  const Tensor mixed =
      (heads("query").matmul(heads("key").mT()) / 8).softmax(-1).matmul(heads("value"));
  x = x + (t[block + "layer_scale1.lambda1"] *
           linear("attention.output.dense", mixed.transpose(1, 2).flatten(2)));
  x = x + (t[block + "layer_scale2.lambda1"] *
           linear("mlp.fc2", at::gelu(linear("mlp.fc1", norm(block + "norm2", x)))));
  const Tensor class_token = unit(norm("layernorm", x).select(1, 0));
  EXPECT_TRUE(close(features(t), class_token, 1e-4));
  const Tensor mean_patch = unit(norm("layernorm", x.slice(1, 1).mean(1)));
  EXPECT_TRUE(close(features(t, "c12 c3 p6*0.5"), at::cat({class_token, mean_patch / 2}, 1), 1e-4));
  EXPECT_TRUE(fails_with("backbone.layers", [&] { features(t, "c12 p13"); }));
}

TEST_F(Backbone, ResnetFoldsItsBatchNorms) {
  Made made{0};
  made.conv("conv1", "bn1", {4, 3, 7, 7});
  made.conv("layer2.0.conv1", "layer2.0.bn1", {6, 4, 3, 3});
  made.conv("layer2.0.conv2", "layer2.0.bn2", {6, 6, 3, 3});
  made.conv("layer2.0.downsample.0", "layer2.0.downsample.1", {6, 4, 1, 1});
  NamedTensors& t = made.tensors;
  const auto conv = [&](const std::string& name, const std::string& norm, const Tensor& x,
                        int64_t stride) {
    const Tensor y =
        at::conv2d(x, t[name + ".weight"], {}, stride, t[name + ".weight"].size(2) / 2);
    return at::batch_norm(y, t[norm + ".weight"], t[norm + ".bias"], t[norm + ".running_mean"],
                          t[norm + ".running_var"], false, 0, 1e-5, false);
  };
  const Tensor x = at::max_pool2d(conv("conv1", "bn1", normalised_, 2).relu(), 3, 2, 1);
  const Tensor main = conv("layer2.0.conv2", "layer2.0.bn2",
                           conv("layer2.0.conv1", "layer2.0.bn1", x, 2).relu(), 1);
  EXPECT_TRUE(close(features(t),
                    unit((main + conv("layer2.0.downsample.0", "layer2.0.downsample.1", x, 2))
                             .relu()
                             .mean({2, 3})),
                    1e-4));

  made.add("layer2.0.se.fc1.weight", {1});
  EXPECT_TRUE(fails_with("belongs to no", [&] { features(t); }));
}

TEST_F(Backbone, AModelRefusesOtherWeightsAndFollowsItsOwn) {
  learned(folder("first", tiny_dinov2(0))).save(scratch_ / "model");
  fs::rename(scratch_ / "first", scratch_ / "moved");
  write_classes(scratch_ / "images", {{"a", 1}});
  Learner learner = Learner::load(scratch_ / "model");
  EXPECT_TRUE(fails_with("--backbone", [&] { learner.predict(probe_); }));
  EXPECT_TRUE(fails_with("cannot change",
                         [&] { learner.configure({.settings = {{"backbone", "none"}}}); }));
  const Settings other = {{"backbone", folder("other", tiny_dinov2(1))}};
  EXPECT_TRUE(fails_with("other weights", [&] { learner.configure({.settings = other}); }));
  folder("first", tiny_dinov2(1));
  EXPECT_TRUE(fails_with("other weights", [&] { learner.predict(probe_); }));
  EXPECT_TRUE(fails_with("other weights", [&] { learner.learn(probe_); }));
  EXPECT_EQ(
      run({"predict", scratch_ / "model", scratch_ / "images", "--backbone", scratch_ / "moved"})
          .status,
      0);
}

TEST_F(Backbone, EmbeddedWeightsNeedNoFolder) {
  learned(folder("net", tiny_dinov2(0)), {{"backbone.embed", "true"}}).save(scratch_ / "model");
  const auto confidence = [&](Learner learner) {
    learner.learn(patterns({{"c", 12}}));
    return learner.predict(probe_)[0].top[0].confidence;
  };
  const double from_folder = confidence(learned(scratch_ / "net"));
  fs::remove_all(scratch_ / "net");
  EXPECT_EQ(confidence(Learner::load(scratch_ / "model")), from_folder);
}

TEST_F(Backbone, WeightsCanBeEmbeddedLaterAndSurviveAMerge) {
  const std::string model = scratch_ / "model";
  learned(folder("net", tiny_dinov2(0))).save(model);
  Learner other = Learner::load(model).without_classes();
  other.learn(patterns({{"c", 12}}));
  ASSERT_EQ(run({"tune", model, "--embed-backbone"}).status, 0);
  fs::remove_all(scratch_ / "net");
  other.merge(Learner::load(model));
  other.save(scratch_ / "merged");
  EXPECT_EQ(Learner::load(scratch_ / "merged").evaluate(probe_).accuracy, 1);
}

TEST_F(Backbone, AFolderDoesNotReplaceTheHubName) {
  const Server server([&](const Asked& asked) { return hub(asked); });
  go_online(server);
  Learner learner = learned("some/net");
  learner.configure({.settings = {{"backbone", folder("copy", tiny_dinov2(0))}}});
  learner.save(scratch_ / "model");
  EXPECT_EQ(learner.info().settings.at("backbone"), "some/net");
  EXPECT_EQ(learner.info().settings.at("backbone.revision"), commit_);
  fs::remove_all(scratch_ / "copy");
  EXPECT_EQ(Learner::load(scratch_ / "model").evaluate(probe_).accuracy, 1);
}

TEST_F(Backbone, DownloadsOnceIntoTheHubCache) {
  const Server server([&](const Asked& asked) { return hub(asked); });
  set("HF_ENDPOINT", server.url());
  EXPECT_TRUE(fails_with("--backbone none", [] { learned("some/net"); }));
  EXPECT_EQ(server.requests(), "");

  set("HF_HUB_OFFLINE", "");
  set("HF_HOME", scratch_ / "hf");
  set("HF_TOKEN", "hf_test");
  EXPECT_EQ(learned("some/net").info().settings.at("backbone.revision"), commit_);
  const std::string requests = server.requests();
  EXPECT_TRUE(contains(requests, "Authorization: Bearer hf_test"));
  const std::string root = scratch_ / "hf/hub/models--some--net";
  EXPECT_EQ(read_file(root + "/refs/main"), commit_);
  EXPECT_EQ(fs::read_symlink(root + "/snapshots/" + commit_ + "/model.safetensors"),
            "../../blobs/" + sha256(weights_));
  EXPECT_EQ(learned("some/net").evaluate(probe_).accuracy, 1);
  EXPECT_EQ(server.requests(), requests);
}

TEST_F(Backbone, ABadDownloadLeavesNoWeightsInTheCache) {
  set("HF_HUB_OFFLINE", "");
  const std::vector<std::pair<std::function<void(Reply&)>, std::string>> faults = {
      {[](Reply& reply) { reply.body.back() ^= 1; }, "checksum"},
      {[](Reply& reply) { reply = {"", "Retry-After: 0\r\n", "503 Service Unavailable"}; },
       "status 503"},
      {[](Reply& reply) { reply.headers = "ETag: \"../x\"\r\n"; }, "did not answer"}};
  for (const auto& fault : faults) {
    const Server server([&](const Asked& asked) {
      Reply reply = hub(asked);
      if (asked.path.ends_with(".safetensors")) fault.first(reply);
      return reply;
    });
    set("HF_ENDPOINT", server.url());
    EXPECT_TRUE(fails_with(fault.second, [] { learned("some/net"); }));
    for (const auto& entry : fs::recursive_directory_iterator(scratch_ / "cache")) {
      EXPECT_TRUE(entry.is_directory() || entry.file_size() < 100) << entry.path();
    }
  }
}

TEST_F(Backbone, AStaleTokenBlocksOnlyAPrivateModel) {
  const Server server([&](const Asked& asked) {
    const bool refused = contains(asked.text, "Bearer") || asked.path.starts_with("/private");
    return refused ? Reply{"", "X-Error-Message: Token is expired\r\n", "401 Unauthorized"}
                   : hub(asked);
  });
  go_online(server);
  set("HUGGING_FACE_HUB_TOKEN", "hf_stale");
  EXPECT_EQ(learned("some/net").evaluate(probe_).accuracy, 1);
  EXPECT_TRUE(fails_with("Token is expired", [] { learned("private/net"); }));
}

TEST_F(Backbone, ABranchOrATagIsRecordedAsItsCommit) {
  const Server server([&](const Asked& asked) { return hub(asked); });
  go_online(server);
  const Settings branch = {{"backbone.revision", "refs/pr/1"}};
  EXPECT_EQ(learned("some/net", branch).info().settings.at("backbone.revision"), commit_);
  EXPECT_TRUE(contains(server.requests(), "/resolve/refs%2Fpr%2F1/config.json"));
  set("TRANSFORMERS_OFFLINE", "1");
  EXPECT_EQ(learned("some/net", branch).evaluate(probe_).accuracy, 1);
  EXPECT_TRUE(fails_with("not in the cache", [] { learned("other/net"); }));
}

TEST_F(Backbone, AStoreMaySignItsUrlsForGetAloneAndSeesNoToken) {
  const Server store([&](const Asked& asked) {
    return asked.method == "GET" ? Reply{weights_} : Reply{.body = "", .status = "403 Forbidden"};
  });
  const Server server([&](const Asked& asked) {
    if (!asked.path.ends_with(".safetensors")) return hub(asked);
    return Reply{
        "",
        fmt::format("Location: {}/signed\r\nX-Repo-Commit: {}\r\nX-Linked-Etag: \"{}\"\r\n",
                    store.url(), commit_, sha256(weights_)),
        "302 Found"};
  });
  go_online(server);
  set("HF_TOKEN", "hf_test");
  EXPECT_EQ(learned("some/net").evaluate(probe_).accuracy, 1);
  EXPECT_FALSE(contains(store.requests(), "hf_test"));
}

TEST_F(Backbone, ShardsGiveTheFeaturesOfTheWholeFile) {
  NamedTensors first = tiny_dinov2(0);
  NamedTensors second;
  second.insert(first.extract("layernorm.bias"));
  files_.erase("model.safetensors");
  files_["1.safetensors"] = read_file(folder("1", first) + "/model.safetensors");
  files_["2.safetensors"] = read_file(folder("2", second) + "/model.safetensors");
  files_["model.safetensors.index.json"] =
      R"({"weight_map": {"a": "1.safetensors", "b": "2.safetensors", "c": "1.safetensors"}})";
  const Server server([&](const Asked& asked) { return hub(asked); });
  go_online(server);
  EXPECT_EQ(learned("some/net").predict(probe_)[0].top[0].confidence,
            learned(scratch_ / "served").predict(probe_)[0].top[0].confidence);
}

TEST_F(Backbone, ThePublishersFilesSayHowImagesArePrepared) {
  const BackboneConfig vit = BackboneConfig::published(
      R"({"model_type": "vit"})", R"({"image_std": [0.1, 0.2, 0.3], "size": {"height": 384}})");
  EXPECT_EQ(vit, (BackboneConfig{{0.5, 0.5, 0.5}, {0.1, 0.2, 0.3}, 384, "linear", 64, 1e-12}));
  const BackboneConfig timm = BackboneConfig::published(
      R"({"architecture": "resnet18", "pretrained_cfg": {"mean": [0, 0, 0], "input_size": [3, 160, 160]}})",
      "");
  EXPECT_EQ(timm, (BackboneConfig{.mean = {0, 0, 0}, .side = 160, .filter = "cubic"}));
  EXPECT_EQ(BackboneConfig::parse(vit.text()), vit);
  EXPECT_TRUE(
      fails_with("'swin'", [] { BackboneConfig::published(R"({"model_type": "swin"})", ""); }));
  EXPECT_TRUE(fails_with("'resnext50_32x4d'", [] {
    BackboneConfig::published(R"({"architecture": "resnext50_32x4d"})", "");
  }));
}

TEST_F(Backbone, AutoLearnsSmallGreyImagesFromScratchAndTakesDinov2ForPhotos) {
  Learner small({.settings = {{"filters.width", "2"}}});
  small.learn(probe_);
  EXPECT_EQ(small.info().method, "dfgr-plus");
  const Dataset photo = dataset_of(at::zeros({1, 90, 120, 3}, at::kByte), {"a"});
  EXPECT_TRUE(fails_with("facebook/dinov2-small", [&] { Learner().learn(photo); }));
}

}  // namespace
}  // namespace reverie::test
