#include "model/weight.h"

namespace cohort {

void Weight::assign(const Tensor& stored) const {
    (trainable() ? master : value).copy_(asStored(stored));
    if (trainable()) refresh();
}

void Weight::refresh() const {
    if (!master.is_same(value)) value.copy_(master);
}

Weight WeightLoader::loadInto(const Tensor& value, const std::string& name, bool storedTransposed) const {
    Weight weight{.name = name, .value = value, .storedTransposed = storedTransposed};
    if (trainable) {
        weight.master = value.scalar_type() == at::kFloat ? value : value.new_empty(value.sizes(), at::kFloat);
        weight.grad = value.new_zeros(value.sizes(), at::kFloat);
    }
    weight.assign(source(name, weight.asStored(value).sizes()));
    return weight;
}

Weight WeightLoader::matrix(const std::string& name, int64_t rows, int64_t columns) const {
    // An embedding can be most of a model, so it is not copied if it need not be.
    if (!trainable) return {name, source(name, {rows, columns}).to(placement.options(placement.weights)).contiguous()};
    return loadInto(at::empty({rows, columns}, placement.options(placement.weights)), name);
}

Weight WeightLoader::vector(const std::string& name, int64_t size) const {
    return loadInto(at::empty({size}, placement.options(placement.activations())), name);
}

Weight WeightLoader::quantizedMatrix(const std::string& name, int64_t rows, int64_t columns,
                                     bool storedTransposed) const {
    TORCH_CHECK(!trainable, "quantized weights cannot be trained");
    Weight weight{.name = name, .storedTransposed = storedTransposed};
    const Tensor values = storedTransposed ? source(name, {columns, rows}).t() : source(name, {rows, columns});
    weight.quantized = quantize(values, placement.quantization.value()).to(placement.device);
    return weight;
}

}  // namespace cohort
