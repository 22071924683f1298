"""The names that herd programs and farmers give their columns. Case, accents and punctuation are ignored."""

from itertools import product


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


def _dates(words: str) -> tuple[str, ...]:
    forms = ("{}", "{} date", "date {}", "date of {}", "{} on")
    return tuple(form.format(word) for word, form in product(_names(words), forms))


def _numbers(words: str) -> tuple[str, ...]:
    endings = ("", "id", "no", "nr", "num", "number", "tag", "code")
    return tuple(f"{word} {ending}" for word, ending in product(_names(words), endings))


TAG = _numbers("tag, ear, ear tag, cow, animal, visual, management, official, official tag") + _names(
    "id, vid, number, life number, lifetime id, koe, koenummer, diernummer, werknummer, oornummer, oormerk, "
    "levensnummer, ohrmarke, ohrmarkennummer, kuh, kuhnummer, tiernummer, tier nr, stallnummer, nummer, "
    "boucle, numero, vache, crotal, arete, brinco"
)
ELECTRONIC_TAG = _numbers("eid, rfid, transponder, responder, electronic, iso") + _names("chip")

HERD = {
    "tag": TAG,
    "eid": ELECTRONIC_TAG,
    "name": _names("name, cow name, animal name, naam, nom, nombre"),
    "born": _dates("birth, born")
    + _names(
        "bdat, bdate, dob, birthday, geboortedatum, geboren, geburtsdatum, geb datum, date de naissance, "
        "naissance, fecha de nacimiento, nacimiento"
    ),
    "arrived": _dates("arrival, arrived, entry, entered, purchase, purchased, bought")
    + _names("edat, date in, aanvoerdatum, zugang, zugangsdatum, date d'entree"),
    "left": _dates("left, leaving, departure, departed, exit, sold, sale, cull, culled, died, death, removal")
    + _names("date out, left herd, afvoerdatum, abgang, abgangsdatum, date de sortie"),
    "pen": _names("pen, pen no, pen number, group, group no, group number, groep, gruppe, groupe, corral"),
    "dried": _dates("dry, dry off, dried, dried off") + _names("ddat, drydt, dry since, droogzetdatum"),
    "calved": _dates("fresh, calving, calved, last calving, last calved")
    + _names("fdat, frsh, kalfdatum, afkalfdatum, kalbedatum"),
    "status": _names("status, rpro, repro status"),
    "event": _names("event, event type"),
    "date": _names("date, event date, datum"),
}

RFID_LOG = {
    "tag": TAG,
    "eid": ELECTRONIC_TAG,
    "time": _names(
        "time, timestamp, date time, date and time, read at, read time, scan time, time in, entry time, "
        "id time, "
        "identification time, start time, milking time, at, tijd, tijdstip, datum tijd, zeit, uhrzeit, "
        "zeitpunkt, zeitstempel, datum zeit, datum uhrzeit, heure, date heure, hora, fecha hora"
    ),
    "date": _names("date, day, read date, milking date, datum, fecha"),
}
