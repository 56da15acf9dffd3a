#include "ui/widgets/passage_view.h"

#include <QEvent>
#include <QTextCursor>

#include <utility>

#include "ui/widgets/theme.h"

namespace cohort {

PassageView::PassageView() {
    setReadOnly(true);
    setAcceptDrops(false);
    setUndoRedoEnabled(false);
    setFrameShape(QFrame::NoFrame);
    document()->setDocumentMargin(10);
}

void PassageView::setPassages(Passages passages) {
    if (passages == passages_) return;
    passages_ = std::move(passages);
    write();
}

void PassageView::setFaint(bool faint) {
    if (std::exchange(faint_, faint) != faint) write();
}

void PassageView::changeEvent(QEvent* event) {
    QTextEdit::changeEvent(event);
    if (event->type() == QEvent::PaletteChange) write();
}

void PassageView::write() {
    QTextCharFormat note;
    note.setForeground(Colors(palette()).faint);
    const QTextCharFormat plain = faint_ ? note : QTextCharFormat();
    QTextCharFormat heading = plain;
    heading.setFontWeight(QFont::Bold);

    clear();
    QTextCursor cursor(document());
    cursor.beginEditBlock();
    const auto paragraph = [&](const QString& text, const QTextCharFormat& format, double spaceAbove) {
        if (text.isEmpty()) return;
        QTextBlockFormat block;
        block.setTopMargin(spaceAbove);
        if (!cursor.atStart()) cursor.insertBlock(block);
        // Line separators keep the text in one block, so that only its first line has space above it.
        cursor.insertText(QString(text).replace("\r\n", "\n").replace('\n', QChar::LineSeparator), format);
    };
    for (const Passage& passage : passages_) {
        paragraph(passage.heading, heading, 12);
        paragraph(passage.text, plain, 2);
        paragraph(passage.note, note, 1);
    }
    cursor.endEditBlock();
    moveCursor(QTextCursor::Start);
}

}  // namespace cohort
