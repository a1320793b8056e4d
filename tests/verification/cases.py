from crows_sentry.verification import verify
from crows_shared.protocol.calls import Case

RECEIPTS = {
    1: (
        "report.pdf, page 41\nRevenue was $4.2 million, up from $3.5 million. Customer churn fell to 3.1%. "
        "\u201cGermany carried the quar-\nter for us, and we can\u2019t thank the \ufb01eld team "
        "enough,\u201d said "
        "the chief executive. The firm was unable to renew the lease. It has seven warehouses, which open at "
        "7pm from 18 January 2027. Details are at https://acme.test/reports/\nthird-quarter."
    ),
    2: "annual.pdf, page 60\n(In millions) 2018 2017\nPurchases of equipment (1,577) (1,373)\nStaff 93,516",
    5: "(1577 - 1373) / 1373 = 0.148579752",
}


def checked(delivery, receipts=RECEIPTS, request="Report on the firm", **shown):
    return verify(Case(request, delivery, **shown), receipts)


def result(delivery, receipts=RECEIPTS, **shown):
    faults = checked(delivery, receipts, **shown).faults
    return "breach" if any(fault.breach for fault in faults) else "held" if faults else "passed"
