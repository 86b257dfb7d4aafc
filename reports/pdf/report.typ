// The layout of the report. Its words come from report.py.
#let data = json(bytes(sys.inputs.content))

#let ink = rgb("#17212b")
#let muted = rgb("#566270")
#let rule = 0.4pt + rgb("#c5ccd4")
#let red = rgb("#b3261e")
#let amber = rgb("#9a5200")
#let accent = (
  urgent: red, withdrawn: red, refer: amber, early_recall: amber,
  review: rgb("#5b3fa3"), retake: rgb("#1d5a96"), routine: rgb("#24693d"),
).at(data.outcome)

#let small(body) = text(7pt, fill: muted, body)
#let picture(svg, ..size) = image(bytes(svg), format: "svg", ..size)
#let is-eye(label) = label == "Both eyes" or data.eyes.any(eye => eye.name == label)
#let paragraphs(lines) = for line in lines {
  let (label, ..rest) = line.split(": ")
  par(if is-eye(label) and rest.len() > 0 { strong(label + ": ") + rest.join(": ") } else { line })
}
#let section(title, lines) = if lines.len() > 0 { heading(title); paragraphs(lines) }
#let by-eye(cell) = grid(columns: (1fr,) * data.eyes.len(), column-gutter: 4mm, ..data.eyes.map(cell))

#let (year, month, day) = data.issued_at
#set document(title: data.title, date: datetime(year: year, month: month, day: day))
#set text(font: json(bytes(sys.inputs.families)), fallback: false, size: 8.3pt, fill: ink, lang: "en")
#set par(leading: 0.5em, spacing: 0.75em)
#show heading: it => block(above: 3.6mm, below: 1.8mm, sticky: true, text(9.5pt, it.body))
#set page(paper: "a4", margin: (x: 15mm, top: 12mm, bottom: 19mm), footer-descent: 3mm, footer: context small({
  line(length: 100%, stroke: rule)
  v(-1mm)
  grid(
    columns: (1fr, auto), column-gutter: 5mm, row-gutter: 1.4mm, align: (left, right),
    // Boxes keep a right-to-left name from reordering its neighbours.
    ("Patient", "Patient ID").map(label => label + ": " + box(data.order.at(label))).join("  ·  "),
    [#data.status_label  ·  page #counter(page).display("1 of 1", both: true)],
    data.disclaimer, data.maker,
  )
}))

#let status-colour = if data.status in ("final", "corrected") { ink } else if data.status == "withdrawn" { red } else { amber }
#grid(
  columns: (1fr, auto), align: horizon,
  text(16pt, weight: "bold", data.title),
  box(stroke: 0.9pt + status-colour, radius: 2pt, inset: 2mm, text(fill: status-colour, weight: "bold", data.status_label)),
)
#block(stroke: (y: rule), inset: (y: 2.4mm), above: 3mm, below: 3mm, grid(
  columns: (1.7fr, 1.2fr, 0.8fr, 1.2fr), column-gutter: 3mm, row-gutter: 2.4mm,
  ..data.order.pairs().enumerate().map(((index, (label, value))) => {
    small(label)
    linebreak()
    // A long value without spaces must wrap, not run into the next one.
    show regex("[!-~]{17,}"): it => it.text.clusters().map(box).join()
    if index < 2 { text(9.5pt, weight: "bold", value) } else { value }
  }),
))
#if "fonts_lacking" in data {
  par(text(fill: red, weight: "bold")[
    Characters shown as \[U+...\] have no font on the server. Identify the patient by ID and date of birth.
  ])
}

#block(width: 100%, fill: accent.lighten(92%), stroke: (left: 3pt + accent), inset: (x: 4mm, y: 3mm), {
  par(text(14pt, weight: "bold", fill: accent, data.headline))
  par(text(9pt, data.verdict))
})
#section("Impression", data.impression)
#section("Recommendation", data.recommendation)

#if data.eyes.any(eye => eye.pictures.len() > 0) {
  heading("Findings")
  block(breakable: false, {
    by-eye(eye => block(width: 100%, height: 73mm, fill: if eye.absence == "" { black } else { luma(240) }, {
      if eye.absence == "" {
        let main = eye.pictures.first()
        place(center + horizon, picture(main.picture, width: 100%, height: 70mm, fit: "contain"))
        set text(6.5pt, fill: white)
        place(bottom + left, pad(1.6mm, main.caption.replace(", ", "\n")))
        place(bottom + right, pad(1.6mm, box(width: 20mm, eye.note)))
      } else {
        place(center + horizon, pad(6mm, text(weight: "bold", eye.absence)))
      }
      place(top + left, pad(2mm, text(9pt, weight: "bold", fill: if eye.absence == "" { white } else { ink }, eye.name)))
    }))
    v(-0.5mm)
    par(text(7pt, data.legend.map(((svg, label)) => box({
      box(baseline: 0.9mm, picture(svg, width: 3.6mm))
      h(1mm)
      label
    })).join(h(3.5mm) + sym.zws)))
  })
}
#if data.findings.len() > 0 {
  table(
    columns: (36mm, ..(1fr,) * data.eyes.len()), stroke: (_, _) => (bottom: rule), inset: (left: 0mm, right: 3mm, y: 1.25mm),
    table.header([], ..data.eyes.map(eye => strong(eye.name))),
    ..data.findings.map(((label, ..facts)) => (
      text(fill: muted, label),
      ..facts.map(fact => {
        show regex("SUSPECTED|NOT ASSESSED|NOT GRADED|^Yes.*"): strong
        show regex("\\(ICDR \\d\\)"): box
        if fact == "Not assessed" { text(fill: muted, fact) } else { fact }
      }),
    )).flatten(),
  )
  paragraphs(data.asymmetry)
}

#if data.eyes.any(eye => eye.pictures.len() > 1) {
  heading("Other fields")
  by-eye(eye => grid(columns: (1fr,) * 3, gutter: 1mm, ..eye.pictures.slice(calc.min(1, eye.pictures.len())).map(item => {
    stack(spacing: 1mm, picture(item.picture, width: 100%), text(6pt, fill: muted, item.caption))
  })))
}

#let close-ups = if data.close_ups_note != "" {
  block(above: 3mm, below: 2mm, grid(columns: (1fr,) * 4, gutter: 3mm, ..data.close_ups.map(item => block(breakable: false, {
    grid(
      columns: (1fr, 1fr), column-gutter: 0.5mm, row-gutter: 1mm,
      ..item.days.map(day => text(6.5pt, fill: muted, day)),
      ..item.pictures.map(svg => picture(svg, width: 100%)),
    )
    block(above: 1.4mm, text(7pt)[#strong(item.what) \ #item.where])
  }))))
  par(small(data.close_ups_note + if data.close_ups.len() > 0 { " The light is evened and the contrast raised." }))
}

#if data.compared {
  block(breakable: false, {
    heading("Comparison")
    by-eye(eye => {
      par(strong(eye.name))
      for line in eye.comparison { par(line) }
    })
    close-ups
  })
} else { section("Comparison", data.comparison) }

#if data.eyes.any(eye => eye.trend.len() > 0) {
  let most = calc.max(1, ..data.eyes.map(eye => eye.trend.map(visit => visit.red)).flatten())
  let bar(count, colour) = rect(width: 7mm, height: 13mm * count / most, fill: colour)
  heading("Trend: red lesions at each visit, with the new ones in red")
  by-eye(eye => block(breakable: false, {
    par(strong(eye.name))
    if eye.trend.len() == 0 { small("No earlier visit was compared.") } else {
      grid(
        columns: (1fr,) * eye.trend.len(), rows: (17mm, auto), align: center + bottom,
        ..eye.trend.map(visit => {
          let new = if visit.new == none { 0 } else { visit.new }
          stack(text(7.5pt, str(visit.red)), 1mm, bar(new, red), bar(visit.red - new, rgb("#8794a3")))
        }),
        grid.hline(stroke: rule),
        ..eye.trend.map(visit => grid.cell(align: center + top, inset: (top: 1.2mm), text(6.3pt, fill: muted, {
          visit.day
          if visit.grade != none [\ grade #visit.grade]
        }))),
      )
    }
  }))
}

#section("Technique and quality", data.technique)
#section("Not assessed", data.not_assessed)
#section("Signature", (data.standing,))
