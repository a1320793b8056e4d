"""A small web for the stand-in."""

PRICING = {
    "url": "https://rookery.test/pricing",
    "title": "Rookery &amp; Co: pricing",
    "text": "The Rookery starter plan costs $19 a month. " + "Perches are included. " * 120
    + "The Rookery team plan costs $49 a month and has 25 seats. Its founder says it never sleeps at all.",
}  # fmt: skip
NEWS = {
    "url": "https://news.test/2026/jackdaw",
    "title": "Jackdaw raises money",
    "text": "Jackdaw raised $12 million in March. A Tartu survey found that 73% of teams use it.",
}
SEARCH = {"search": "rookery competitors", "pages": [PRICING, NEWS]}
STARTER = {"say": "Rookery's starter plan costs $19 a month.", "cite": ["starter plan costs $19 a month."]}
TEAM = {"say": " Its team plan costs $49 a month.", "cite": ["The Rookery team plan costs $49 a month"]}
RAISED = {"say": " Jackdaw raised $12 million.", "cite": ["Jackdaw raised $12 million in March."]}
