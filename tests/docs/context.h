#pragma once

// What the manual's fragments of C++ take for granted. A fragment may hide any of these names.

#include <ATen/dlpack.h>
#include <dlfcn.h>
#include <texc/texc.h>

#include "simulator/interface.h"

const texc::Program matmul_program = texc::load_program("matmul.te");
const texc::Tensor A = matmul_program.inputs[0];
const texc::Tensor B = matmul_program.inputs[1];
const texc::Tensor C = matmul_program.outputs[0];
const texc::Tensor dC = texc::placeholder(C.shape());

std::vector<float> a(2 * 3), b(3 * 4), c(2 * 4);
const std::vector<float> host_a = a, host_b = b;

const texc::Kernel kernel = texc::build({A}, texc::apply_operator("relu", {A}));
DLManagedTensor* const managed = texc::to_dlpack<DLManagedTensor>(texc::view(a.data(), {2, 3}));
void* const stream = nullptr;
