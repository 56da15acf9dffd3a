// A blocked matrix product in fp32, over operands stored in any precision. One operand is packed into panels that stay
// in the L2 cache; the other streams past it a few rows at a time. The product can be taken as it stands or transposed,
// so the operand that is cheaper to pack gets packed: a handful of decoding rows, not the weights, which need no second
// copy.
#include "kernels/matmul.h"

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/cpu/operand.h"
#include "kernels/cpu/rows.h"

namespace cohort::cpu {
namespace {

constexpr int64_t kDeepestBlock = 768;
constexpr int64_t kBlockColumns = 96;
constexpr int64_t kWidestTile = 32;
constexpr int64_t kTallestTile = 12;
constexpr int64_t kLeastWorkForThreads = 1 << 16;

struct Product {
    Operand a;
    Operand b;
    Operand c;
    float alpha;
    bool accumulate;

    Product transposed() const { return {b.transposed(), a.transposed(), c.transposed(), alpha, accumulate}; }

    /// In rough cycles. It only picks the faster of two ways to the same bits.
    double cost(const Routines& isa) const {
        const auto copyCost = [](const Operand& x) { return x.rowMajor() ? 0.3 : 1.5; };
        const auto count = [](int64_t value) { return static_cast<double>(value); };
        const double tiles = count(divideUp(c.rows, isa.tileRows) * isa.tileRows * divideUp(c.columns, isa.lanes));
        const double packing = count(c.columns) * copyCost(b);
        const double streaming = count(c.rows * divideUp(c.columns, kBlockColumns)) * copyCost(a);
        const double turning = c.rowMajor() ? 0 : 3 * count(c.rows * c.columns * divideUp(a.columns, kDeepestBlock));
        return count(a.columns) * (tiles + packing + streaming) + turning;
    }
};

/// One thread's share of a product, and the buffers it works in.
class alignas(64) Worker {
public:
    void run(const Routines& isa, const Product& product) {
        isa_ = &isa;
        // The cut depends on the depth alone, so that sums are rounded alike in every batch. It falls between blocks
        // of codes.
        const int64_t depth = product.a.columns;
        const int64_t blockDepth = divideUp(depth, divideUp(depth, kDeepestBlock) * kCodeBlock) * kCodeBlock;
        const int64_t rows = product.c.rows;
        for (int64_t column = 0; column < product.c.columns; column += kBlockColumns) {
            for (int64_t k = 0; k < depth; k += blockDepth) {
                runBlock({product.a.block(0, rows, k, blockDepth),
                          product.b.block(k, blockDepth, column, kBlockColumns),
                          product.c.block(0, rows, column, kBlockColumns), product.alpha, product.accumulate || k > 0});
            }
        }
    }

private:
    int64_t tileWidth(int64_t columnsLeft) const { return columnsLeft > isa_->lanes ? 2 * isa_->lanes : isa_->lanes; }

    void runBlock(const Product& block) {
        const int64_t depth = block.a.columns;
        const int64_t columns = block.c.columns;
        const int64_t height = isa_->tileRows;
        const int64_t step = int64_t{2} * isa_->lanes;
        for (int64_t column = 0; column < columns; column += step) {
            const int64_t width = tileWidth(columns - column);
            float* panel = panels_.data() + column * depth;
            if (columns - column < width) std::fill_n(panel, width * depth, 0.0F);
            copyRows(block.b.block(0, depth, column, width), panel, width);
        }

        Tile tile{.depth = depth, .alpha = block.alpha, .accumulate = block.accumulate};
        for (int64_t row = 0; row < block.c.rows; row += height) {
            const Operand a = block.a.block(row, height, 0, depth);
            const bool inPlace = a.isFloat() && a.rowMajor() && a.rows == height;
            if (!inPlace) {
                copyRows(a, rows_.data(), depth);
                std::fill(rows_.data() + a.rows * depth, rows_.data() + height * depth, 0.0F);
            }
            tile.a = inPlace ? a.floats() : rows_.data();
            tile.aStride = inPlace ? a.rowStride : depth;
            tile.ahead = block.a.address(std::min(row + height, block.c.rows - 1), 0);
            tile.aheadStride = a.rowStride * a.elementBits / 8;
            tile.aheadElementBits = a.elementBits;
            for (int64_t column = 0; column < columns; column += step) {
                tile.b = panels_.data() + column * depth;
                runTile(tile, block.c.block(row, height, column, step));
            }
        }
    }

    void runTile(Tile& tile, const Operand& c) {
        const int64_t width = tileWidth(c.columns);
        const auto multiplyTile = width > isa_->lanes ? isa_->wideTile : isa_->narrowTile;
        const bool inPlace = c.rowMajor() && c.rows == isa_->tileRows && c.columns == width;
        tile.c = inPlace ? c.floats() : corner_.data();
        tile.cStride = inPlace ? c.rowStride : width;
        if (!inPlace && tile.accumulate) copyRows(c, corner_.data(), width);
        multiplyTile(tile);
        if (inPlace) return;
        if (!c.rowMajor()) return isa_->transpose(corner_.data(), width, c.rows, c.columns, c.floats(), c.columnStride);
        for (int64_t row = 0; row < c.rows; ++row) {
            std::copy_n(corner_.data() + row * width, c.columns, c.floats() + row * c.rowStride);
        }
    }

    /// Copies `from` as fp32 rows that lie `stride` apart.
    void copyRows(const Operand& from, float* to, int64_t stride) {
        if (from.rowMajor()) {
            for (int64_t row = 0; row < from.rows; ++row) from.readRow(*isa_, row, to + row * stride);
        } else if (from.isFloat()) {
            isa_->transpose(from.floats(), from.columnStride, from.columns, from.rows, to, stride);
        } else {
            copyRows(from.transposed(), widened_.data(), from.rows);
            isa_->transpose(widened_.data(), from.rows, from.columns, from.rows, to, stride);
        }
    }

    std::array<float, kDeepestBlock * kBlockColumns> panels_{};
    std::array<float, kDeepestBlock * kTallestTile> rows_{};
    std::array<float, kDeepestBlock * kWidestTile> widened_{};
    std::array<float, kTallestTile * kWidestTile> corner_{};
    const Routines* isa_ = nullptr;
};

void multiplyOperand(const Tensor& out, Into mode, const Tensor& a, const Operand& b, double alpha) {
    TORCH_CHECK(handles(out), "expected an fp32 result on the CPU, got ", out.toString());
    const Routines& isa = routines();
    Product product{Operand::of(a), b, Operand::of(out), static_cast<float>(alpha), mode == Into::Add};
    if (product.transposed().cost(isa) < product.cost(isa)) product = product.transposed();

    // Threads that share columns each pack them, so columns are shared out first, while each gets a few panels.
    const int64_t threads = out.numel() * a.size(1) < kLeastWorkForThreads ? 1 : at::get_num_threads();
    const int64_t panelWidth = int64_t{2} * isa.lanes;
    const int64_t panels = divideUp(product.c.columns, panelWidth);
    int64_t across = std::clamp<int64_t>(panels / 8, 1, threads);
    while (threads % across != 0) --across;
    const int64_t width = divideUp(panels, across) * panelWidth;
    const int64_t height = divideUp(divideUp(product.c.rows, isa.tileRows), threads / across) * isa.tileRows;

    at::parallel_for(0, threads, 1, [&](int64_t begin, int64_t end) {
        thread_local const auto worker = std::make_unique<Worker>();
        for (int64_t share = begin; share < end; ++share) {
            const int64_t row = share / across * height;
            const int64_t column = share % across * width;
            if (row >= product.c.rows || column >= product.c.columns) continue;
            const int64_t depth = product.a.columns;
            worker->run(isa, {product.a.block(row, height, 0, depth), product.b.block(0, depth, column, width),
                              product.c.block(row, height, column, width), product.alpha, product.accumulate});
        }
    });
}

}  // namespace

void multiplyInto(const Tensor& out, Into mode, const Tensor& a, const Tensor& b, double alpha) {
    if (out.numel() == 0 || a.size(1) == 0) return reference::multiplyInto(out, mode, a, b, alpha);
    multiplyOperand(out, mode, a, Operand::of(b), alpha);
}

void multiplyByCodes(const Tensor& out, Into mode, const Tensor& a, const QuantizedMatrix& b) {
    const Codes codes = codesOf(b);
    if (out.numel() > 0) multiplyOperand(out, mode, a, Operand::of(b, codes), 1);
}

}  // namespace cohort::cpu
