#pragma once

// The numbers that onnx.proto gives the fields and the enumerations that texc uses. ONNX never
// changes one, and a reader skips the fields that it does not know.

#include <cstdint>

namespace texc::onnx_io {

using Field = std::uint32_t;

namespace model_field {
inline constexpr Field ir_version = 1, producer_name = 2, graph = 7, opset_import = 8,
                       function = 25;
}
namespace opset_field {
inline constexpr Field domain = 1, version = 2;
}
namespace graph_field {
inline constexpr Field node = 1, name = 2, initializer = 5, input = 11, output = 12,
                       sparse_initializer = 15;
}
namespace node_field {
inline constexpr Field input = 1, output = 2, name = 3, op_type = 4, attribute = 5, domain = 7,
                       overload = 8;
}
namespace function_field {
inline constexpr Field name = 1, input = 4, output = 5, node = 7, opset_import = 9, domain = 10,
                       attribute = 11, overload = 13;
}
namespace attribute_field {
inline constexpr Field name = 1, number = 2, integer = 3, text = 4, tensor = 5, graph = 6,
                       numbers = 7, integers = 8, texts = 9, type = 20, reference = 21,
                       sparse_tensor = 22;
}
namespace attribute_type {
inline constexpr std::int64_t number = 1, integer = 2, text = 3, graph = 5, numbers = 6,
                              integers = 7, texts = 8;
}
namespace tensor_field {
inline constexpr Field dims = 1, data_type = 2, float_data = 4, int32_data = 5, int64_data = 7,
                       name = 8, raw_data = 9, double_data = 10, uint64_data = 11,
                       external_data = 13, data_location = 14;
}
namespace entry_field {
inline constexpr Field key = 1, value = 2;
}
namespace sparse_field {
inline constexpr Field values = 1, indices = 2, dims = 3;
}
/// A value's description nests four messages: ValueInfoProto, TypeProto, its Tensor, and the shape.
namespace value_field {
inline constexpr Field name = 1, type = 2, tensor_type = 1, element_type = 1, shape = 2, dim = 1,
                       dim_value = 1, dim_param = 2;
}

}  // namespace texc::onnx_io
