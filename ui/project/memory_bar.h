#pragma once

#include <QWidget>

#include <vector>

namespace cohort {

/// The parts of a memory plan end to end, against the limit, with their key below.
class MemoryBar : public QWidget {
public:
    struct Part {
        QString name;
        int64_t bytes = 0;
    };

    MemoryBar();

    void setPlan(std::vector<Part> parts, int64_t limit);

    int heightForWidth(int width) const override;
    QSize minimumSizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    /// Where each part's entry in the key goes.
    std::vector<QRect> keyPlaces(int width) const;

    std::vector<Part> parts_;
    QStringList entries_;
    int64_t limit_ = 0;
};

}  // namespace cohort
