name: reverie
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx=16
  - cmake>=4.4
  - ninja
  - pkg-config
  - ccache
  # Library and command
  - libtorch=2.14.*=cpu*
  - libvips>=8.14,!=8.18.3  # That one refuses ordinary iPhone photos.
  - libheif>=1.18.2  # For those of iOS 18.
  - libtiff
  - glib
  - expat
  - zlib
  - libarchive
  - libcurl
  - cpp-httplib>=0.43
  - libsodium
  - xxhash
  - cli11
  - nlohmann_json
  - tomlplusplus
  - fmt
  - libonnx
  - libprotobuf
  - openmpi
  # Python package
  - pytorch=2.14.*=cpu*
  - nanobind
  - numpy
  - pillow
  - scikit-learn
  - tqdm
  # Tests and lint
  - gtest
  - rapidcheck
  - pytest
  - safetensors
  - clang-22
  - clang-tools=22
  - ruff
  - mypy
  - pip
  - pip:
      - dp-accounting==0.6.0  # 0.7 pins a typing-extensions too old for torch.
      - onnxruntime
      - playwright
      - tritonclient[http]
