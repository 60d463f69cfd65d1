# What `make package` needs beside the main environment.
name: reverie-package
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Builds without the GPL parts of the usual ones.
  - libarchive=*=lgpl*
  - libheif=*=lgpl*
  - font-ttf-dejavu-sans-mono
  - patchelf>=0.18
  - python>=3.12
  - pyelftools
  - pyproject-metadata
  - pip
  - wheel
