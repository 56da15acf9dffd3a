#pragma once

#include <QPlainTextEdit>

#include "ui/inspect/sample_phrases.h"
#include "ui/inspect/token_scale.h"
#include "ui/inspect/token_text.h"

namespace cohort {

/// A sample's scores, then its tokens. Colours are painted behind the lines in view and are no part of the document,
/// whose layout would take many times as long with a format for each token.
class TokenView : public QPlainTextEdit {
    Q_OBJECT

public:
    TokenView();

    /// Without a tokenizer, the sample's text is shown plain.
    void setSample(std::shared_ptr<const Sample> sample, SamplePhrases scores,
                   const std::optional<Tokenizer>& tokenizer);
    void setMeasure(TokenMeasure measure);

    /// Where a token begins on its line, in the viewport. Empty if it is out of view.
    QRectF tokenRect(int token) const;

Q_SIGNALS:
    /// The token under the pointer or the keyboard's, in words. Empty if there is none.
    void tokenDescribed(const QString& description);

    /// The user asks for the card before this one, or after it.
    void neighbourWanted(int direction);

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void changeEvent(QEvent* event) override;
    QMimeData* createMimeDataFromSelection() const override;

private:
    /// Calls `visit` with each piece of a token that is in view: one for each line that it is on.
    void forEachPiece(const std::function<void(int token, const QRectF& piece)>& visit) const;
    int tokenUnder(const QPointF& point) const;
    QString describe(int token) const;
    void choose(int token);
    void tintScores();

    std::shared_ptr<const Sample> sample_;
    SamplePhrases scores_;
    TokenText text_;
    int start_ = 0;  ///< Of the completion, in the document.
    int chosen_ = -1;
    TokenMeasure measure_ = TokenMeasure::None;
};

}  // namespace cohort
