"""Words that are common in paths, host names and talk of software, whoever uses one as a secret."""

from .phrases import Meaning, means

_WORDS = b"""
    about access account action active add ai air all alpha alt analyst android api archive arm
    art asset assets audio audit auth author auto back backend backup bank bar base bash basic
    batch bench best beta big bill bin bit black block blog blue board body book boot boss bot
    box branch bridge browser bucket bug bundle cache call camera card cart case cat cc cd
    center chain change channel chart chat check chip chrome ci city class clean cli client
    clock cloud cluster cmd code coder color common compute conf config console contact content
    control copy core count cron cs css csv current custom customer dark data database date day
    db de debug demo design desk desktop device diff dir disk dist doc docs domain done down
    download draft drive driver edge edit editor email empty en end engine engineer entity entry
    env error es etc event events export face factory fast feat feature feed field file files
    filter final first fix flow folder font form fr frame free front frontend fs ftp full func
    game games gateway general global go gold good gpu grace grafana grant graph green grid
    group guide hadoop hash head header health hello help helper hero hidden history home hook
    hooks host hot html http hub icon icons id image images img import in inbox info infra init
    input install internal io issue it item items java job jobs js json just kafka kernel key
    keys kit lab label last latest layout lead learn left lib library light line link linux list
    live load local lock log login logs long mac machine mail main maint manager map mark market
    master max md media member menu message meta min mini ml mobile mock mode model models
    module mongo mongodb monitor music my mysql nas net network new news next nginx no note
    notes npm null of office old on one open operator ops opt oracle order os other out output
    owner pack package page pages panel parent parser part patch path pc people person phone
    photo photos pi pip pkg plan play player plugin pool port portal post power pr preview print
    private pro prod product profile proxy pub py python qa query queue ray rb react read reader
    real red redis ref release remote render repo report research review right robot role route
    router rs ruby rule run rust safe sales sample save scan schema school scratch screen script
    scripts search secret secure server service session setup sh share shell shop sign simple
    site skill skills sky slack small so source space spark spec sql src ssh stack stage staging
    star start state static stats status step storage store stream student studio style sub sudo
    super support swift sync sys system tab table tag target task tasks teacher team tech temp
    template text theme time tmp to todo token tool tools top trace track train tree trial ts
    type types ui unit unknown up update upload us users usr util utils ux value var vendor
    version video view views vim vm watch web wheel white wiki will win window windows wip word
    world writer yaml yarn zero zip
"""
ORDINARY_WORDS = frozenset(_WORDS.split())
# The passwords that examples and services come with, and the tools that handle passwords.
_DEFAULTS = frozenset(
    b"""admin administrator anonymous django docker dummy fake foobar guest jenkins keycloak mariadb
    minioadmin my pass password passwd postgres postgresql rabbitmq root secret test ubuntu vagrant
    wordpress 1password lastpass bitwarden dotenv getpass keepass
    keychain keyring openssl passlib sshpass vault""".split()
)


def is_ordinary(word: str, language: str = "en") -> bool:
    data = word.lower().encode()
    is_listed = data in _DEFAULTS or not ORDINARY_WORDS.isdisjoint({data, data.removesuffix(b"s")})
    return is_listed or means(word, Meaning.STATE, language) or means(word, Meaning.GRAMMAR)
