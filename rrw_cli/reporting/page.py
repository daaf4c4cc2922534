"""The page of a report: a sentence and a chart for each figure."""

from importlib.resources import files
from string.templatelib import Template

from rrw_cli.reporting.figures import ReportFigures
from rrw_cli.reporting.growth_section import describe_growth
from rrw_cli.reporting.markup import Bar, draw_bars, render_html
from rrw_cli.reporting.quality import HitRates
from rrw_cli.reporting.topics import Topic

_CONTENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_page(figures: ReportFigures) -> str:
    """Return `figures` as an HTML page that has no script and loads nothing."""
    style = Template(files("rrw_cli.reporting").joinpath("report.css").read_text("utf-8"))
    sections = [("Items with a list", _describe_coverage(figures))]
    if figures.has_baskets:
        sections += [
            ("Growth by month", describe_growth(figures.rows_by_month, figures.min_shared)),
            ("How good the lists are", _describe_quality(figures)),
        ]
    sections.append(("Largest topics", _describe_largest_topics(figures)))
    if figures.topics.window_days:
        sections.append(("Fastest growing topics", _describe_growing_topics(figures)))
    body = [t"<section><h2>{heading}</h2>{content}</section>" for heading, content in sections]
    return render_html(t"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_CONTENT_POLICY}">
<title>Recommendations report</title><style>{style}</style></head>
<body><main><h1>Recommendations report</h1>
<p class="note">Last updated on {figures.last_change_date}. {_describe_terms(figures)}</p>
{body}
</main></body></html>
""")


def _get_unit(figures: ReportFigures) -> str:
    return "people" if figures.has_persons else "baskets"


def _describe_terms(figures: ReportFigures) -> str:
    sentences = []
    if figures.has_baskets:
        sentences.append("A basket is what was taken together: one reader's loans, or one order.")
    if figures.min_shared > 1:
        sentences.append(
            f"Two items are linked only if at least {figures.min_shared:,} {_get_unit(figures)} "
            "share them."
        )
    return " ".join(sentences)


def _describe_coverage(figures: ReportFigures) -> Template:
    coverage = figures.coverage
    item_count = sum(coverage)
    if not item_count:
        return t"<p>There are no items to show.</p>"
    list_count = item_count - coverage.without_list
    labels = ("From use", "From the catalogue", "No list")
    bars = [
        Bar(label, count, f"{count:,}", is_muted=label == "No list")
        for label, count in zip(labels, coverage, strict=True)
    ]
    return t"""<p><strong>{100 * list_count // item_count}% of the catalogue has a list</strong> of
recommendations: {list_count:,} of {item_count:,} items.
For {100 * coverage.from_pairs // item_count}%
of the items it comes from use.</p>{draw_bars(bars, item_count)}
<p class="note">A list from use holds items that were taken together with the item. An item that
is used too rarely for that gets a list of items with similar keywords and titles.</p>"""


def _describe_period(figures: ReportFigures, subject: str, consequence: str = "") -> Template:
    """Return a note that `subject` rests on the stored rows only, if any rows are anonymised."""
    if not figures.anonymisation_date:
        return t""
    return t"""<p class="note">{subject} on the period since {figures.anonymisation_date}.
Earlier use is anonymised. {consequence}</p>"""


def _describe_quality(figures: ReportFigures) -> Template:
    hit_rates = figures.hit_rates
    if not hit_rates:
        period = f"since {figures.anonymisation_date}" if figures.anonymisation_date else "so far"
        return t"<p>There is too little use {period} to test the lists.</p>"
    note = _describe_period(figures, "This test rests", "The published lists draw on that too.")
    total, *bands = hit_rates
    max_rate = max(max(rates.list_rate, rates.popular_rate) for rates in hit_rates)
    charts = [
        t"<figure><figcaption>{_name_band(rates)}</figcaption>{_draw_rates(rates, max_rate)}"
        t"</figure>"
        for rates in (hit_rates if len(bands) > 1 else [total])
    ]
    return t"""<p><strong>{total.list_rate:.1%} of the recommendations were right</strong>, against
{total.popular_rate:.1%} for simply showing the most popular items.</p>{charts}
<p class="note">For this test, a fifth of the baskets were set aside, and lists were made from the
others. A recommendation counts as right if it was in the same basket as the item it was made for.
{total.basket_count:,} baskets were tested.</p>{note}"""


def _name_band(rates: HitRates) -> str:
    if not rates.min_popularity:
        return "All items with a list"
    if rates.max_popularity is None:
        return f"Items taken {rates.min_popularity} times or more"
    return f"Items taken {rates.min_popularity} to {rates.max_popularity} times"


def _draw_rates(rates: HitRates, max_rate: float) -> Template:
    bars = [
        Bar("The lists", rates.list_rate, f"{rates.list_rate:.1%}"),
        Bar("Most popular", rates.popular_rate, f"{rates.popular_rate:.1%}", is_muted=True),
    ]
    return draw_bars(bars, max_rate)


def _describe_largest_topics(figures: ReportFigures) -> Template:
    topics = figures.topics.largest
    if not topics:
        return t"<p>There is too little use so far to find topics.</p>"
    max_count = max(topic.person_count or 0 for topic in topics)
    reach = _get_unit(figures) if max_count else "items"
    note = _describe_period(figures, f"The numbers of {reach} rest") if max_count else t""
    articles = []
    for topic in topics:
        count = topic.person_count
        bars = [Bar(_get_unit(figures).capitalize(), count, f"{count:,}")] if count else []
        articles.append(_describe_topic(topic, draw_bars(bars, max_count) if bars else t""))
    return t"""<p>A topic is a group of items that are taken together. There are
<strong>{figures.topics.topic_count:,}</strong>, and these reach the most {reach}.</p>{note}
<div class="topics">{articles}</div>"""


def _describe_growing_topics(figures: ReportFigures) -> Template:
    topics = figures.topics.growing
    days = f"{figures.topics.window_days} day" + "s" * (figures.topics.window_days > 1)
    note = _describe_period(figures, "This comparison rests")
    if not topics:
        return t"<p>No topic grew in the last {days} of the data.</p>{note}"
    max_count = max(topic.recent_count or 0 for topic in topics)
    censored_text = f"under {figures.min_shared}" if figures.min_shared > 1 else "0"
    articles = []
    for topic in topics:
        earlier_text = f"{topic.earlier_count:,}" if topic.earlier_count else censored_text
        bars = [
            Bar("Before", topic.earlier_count or 0, earlier_text, is_muted=True),
            Bar("Lately", topic.recent_count or 0, f"{topic.recent_count:,}"),
        ]
        articles.append(_describe_topic(topic, draw_bars(bars, max_count)))
    return t"""<p>The number of {_get_unit(figures)} with an item of the topic in the last {days} of
the data, and in the {days} before.</p>{note}<div class="topics">{articles}</div>"""


def _describe_topic(topic: Topic, chart: Template) -> Template:
    heading = " · ".join(topic.keywords) or f"Like {topic.titles[0]}"
    titles = [t'<li dir="auto">{title}</li>' for title in topic.titles]
    omitted_count = topic.item_count - len(topic.titles)
    if omitted_count:
        titles.append(t'<li class="note">and {omitted_count:,} more</li>')
    return t'<article><h3 dir="auto">{heading}</h3>{chart}<ul>{titles}</ul></article>'
