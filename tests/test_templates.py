import pytest

from jurat.errors import InputError
from jurat.templates import render

CASE = {"order": {"paid": True, "note": None, "do": "Łódź"}, "no": None, "tags": ["退款", True], "n": 2}


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("{{ order }}", '{"paid": true, "note": null, "do": "Łódź"}'),
        ("{{ order.paid }} {{ n > 2 }} {{ true }}", "true false true"),
        ("[{{ no }}{{ order.note }}{{ none }}]", "[]"),
        ("{{ tags }} {{ n }}", '["退款", true] 2'),
        ("{{ tags | join(', ') }}", "退款, true"),
        ("{{ [order] | join(attribute='do') }}", "Łódź"),
        ("{{ 'paid: ' ~ order.paid ~ no }}", "paid: true"),
        ("[{{ no | trim }}{{ no | upper }}{{ order.paid | string }}]", "[true]"),
        ("{{ no | tojson }} {{ tags | length }}", "null 2"),
        ("{% filter upper %}{{ order.paid }}{% endfilter %}", "TRUE"),
    ],
)
def test_values_print_as_json_and_null_as_nothing(template, text):
    assert render(template, CASE) == text


@pytest.mark.parametrize(
    "template", ["{{ x }}", "{{ [x] }}", "{{ x ~ 'a' }}", "{{ x | trim }}", "{{ x | join }}"]
)
def test_an_unknown_name_is_an_error_wherever_it_stands(template):
    with pytest.raises(InputError, match="'x' is undefined"):
        render(template, CASE)
