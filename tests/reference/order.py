"""When each cause acts within an interval, from the exits and the config."""

from dataclasses import dataclass


@dataclass
class Timing:
    """Of one cause."""

    when: str  # start, throughout or end
    events_first: bool
    by_interval: bool = False  # its exits and the events are known only by their interval, so the tie rule orders them
    is_deadline: bool = False  # 20 or more exits at the end, and no `ties`
    is_mixed: bool = False

    @property
    def against_events(self):
        return ("end" if self.events_first else "start") if self.by_interval else self.when


def on_boundaries(people, chosen):
    """For each chosen exit within the horizon, whether it lies on a boundary."""
    exits = [(person, person.spans[-1]) for person in people if person.spans and chosen(person.spans[-1])]
    return [person.position(final.exit) % 1 == 0 for person, final in exits if person.exit_t is not None]


def nine_in_ten(flags):
    return sum(flags) * 10 >= len(flags) * 9


def timing_of(name, cause, people, followup):
    if "rule" in cause:
        return Timing("end", events_first=True)
    own, ties = on_boundaries(people, lambda final: final.cause == name), followup.get("ties")
    on_boundary = "start" if followup.get("censored_exit") == "last_seen" else "end"
    stated = cause.get("timing", followup.get("timing"))
    when = stated or (on_boundary if nine_in_ten(own) else "throughout")
    exact_events = not nine_in_ten(on_boundaries(people, lambda final: final.event))
    is_deadline = ties is None and when == "end" and len(own) >= 20
    return Timing(
        when,
        events_first=ties == "event_first" or (is_deadline and exact_events and cause.get("link") != "exponential"),
        by_interval=when != "throughout" and not exact_events,
        is_deadline=is_deadline,
        is_mixed=not stated and when == "throughout" and len(own) >= 20 and sum(own) * 3 >= len(own),
    )


def in_order(causes, timings):
    """By when they act, and then as listed. A rule is tested at the next interval's start, so it comes last."""
    moments = ["start", "throughout", "end"]
    return sorted(causes, key=lambda name: ("rule" in causes[name], moments.index(timings[name].when)))
