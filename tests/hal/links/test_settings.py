import pytest

from cranepilot.core.errors import InputError
from cranepilot.core.settings import validate
from cranepilot.hal.links.settings import LinkSettings, open_link

CAN, SERIAL = {"kind": "can", "device": "can0"}, {"kind": "serial", "device": "port"}
TCP, RTU = {"kind": "modbus"}, {"kind": "modbus", "transport": "rtu", "device": "port"}


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({}, "kind: missing"),
        ({"kind": "serial"}, "device is missing"),
        (TCP | {"device": "port"}, "device does not apply to Modbus TCP"),
        (CAN | {"baud": 9600}, "baud does not apply to CAN"),
        (CAN | {"interface": "udp_multicast"}, "whole network"),
        (CAN | {"interface": "slcan", "device": "socket://127.0.0.1:1"}, "a serial port, not a URL"),
        (CAN | {"bitrate": 20_000}, "takes 74 ms, over a third of the time-out; raise bitrate"),
        (SERIAL | {"baud": 9600}, "takes 61 ms, over a third of the time-out; raise baud"),
        (RTU | {"baud": 19200}, "raise baud"),
        (RTU | {"unit_id": 0}, "1 to 247"),
        (TCP | {"plc_address": "0.0.0.0"}, "one PLC"),
        (TCP | {"plc_address": "plc"}, "plc_address: .* not a valid IPv4"),
        (TCP | {"plc_address": "192.0.2.1"}, "set pilot_address"),
        (TCP | {"status_register": 15}, "overlap"),
        (TCP | {"command_register": 127}, "overlap"),
        (TCP | {"poll_s": 0.1}, "poll_s is over a third"),
        (TCP | {"timeout_s": 60}, "timeout_s"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, words):
    with pytest.raises(InputError, match=words):
        validate(LinkSettings, table, "crane.toml")


@pytest.mark.parametrize("table", [CAN, SERIAL, TCP, RTU])
def test_the_default_rates_carry_a_cycle_each_way_within_a_20_ms_scan(table):
    settings = LinkSettings(**table)
    assert settings.exchange_s < 0.02
    assert LinkSettings(**settings.model_dump(mode="json")) == settings


def test_a_slow_line_will_do_with_a_longer_time_out():
    assert LinkSettings(**RTU, baud=19200, timeout_s=0.25).exchange_s == pytest.approx(0.069, abs=0.001)


def test_an_unknown_can_interface_is_one_clear_error():
    with pytest.raises(InputError, match=r"cannot open CAN on can0: .*nonesuch"):
        open_link(LinkSettings(**CAN, interface="nonesuch")).__enter__()
