#pragma once

// The built-in operators, a family a file. The registry asks each family for its members, so
// nothing depends on static initialisers that a linker might drop.

#include <array>
#include <string_view>
#include <vector>

#include "texc/ops.h"

namespace texc::ops {

struct Family {
  std::string_view title;
  std::vector<Operator> (*members)();
};

std::vector<Operator> creation_operators();
std::vector<Operator> elementwise_operators();
std::vector<Operator> activation_operators();
std::vector<Operator> reduction_operators();
std::vector<Operator> contraction_operators();
std::vector<Operator> convolution_operators();
std::vector<Operator> pooling_operators();
std::vector<Operator> softmax_operators();
std::vector<Operator> normalization_operators();
std::vector<Operator> reshaping_operators();
std::vector<Operator> slicing_operators();
std::vector<Operator> gather_operators();
std::vector<Operator> segment_operators();
std::vector<Operator> scatter_operators();
std::vector<Operator> sorting_operators();
std::vector<Operator> selection_operators();
std::vector<Operator> recurrent_operators();
std::vector<Operator> random_operators();
std::vector<Operator> quantisation_operators();
std::vector<Operator> resize_operators();
std::vector<Operator> sampling_operators();
std::vector<Operator> detection_operators();
std::vector<Operator> signal_operators();
std::vector<Operator> loss_operators();

inline constexpr auto families = std::to_array<Family>({
    {"Creation", creation_operators},
    {"Elementwise", elementwise_operators},
    {"Activations", activation_operators},
    {"Reductions and scans", reduction_operators},
    {"Contractions", contraction_operators},
    {"Convolution", convolution_operators},
    {"Pooling", pooling_operators},
    {"Softmax and attention", softmax_operators},
    {"Norms", normalization_operators},
    {"Reshaping", reshaping_operators},
    {"Slicing and joining", slicing_operators},
    {"Gather", gather_operators},
    {"Segments", segment_operators},
    {"Scatter", scatter_operators},
    {"Sorting", sorting_operators},
    {"Selection", selection_operators},
    {"Recurrences", recurrent_operators},
    {"Random numbers", random_operators},
    {"Quantisation", quantisation_operators},
    {"Resizing", resize_operators},
    {"Sampling", sampling_operators},
    {"Detection", detection_operators},
    {"Signals", signal_operators},
    {"Losses", loss_operators},
});

}  // namespace texc::ops
