# The toolchain of the portable wheel: a compiler for glibc 2.28, and an LLVM that needs no more.
channels: [conda-forge]
dependencies:
  - auditwheel
  - cli11=2.3
  - fmt=9.1
  - gxx_impl_linux-64=14
  - llvmdev=19
  - nlohmann_json
  - patchelf
  - pip
  - sysroot_linux-64=2.28
  - zlib
