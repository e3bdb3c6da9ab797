"""Inflected forms and the usual spellings of a word find each other."""

import pytest

from histories import day, opened, talk

# A query, and a sentence that has it only in another form.
INFLECTED = [
    ("очередь", "Почему задачи застревают в очереди по ночам?"),
    ("миграции", "Мы закончили миграцию базы вчера."),
    ("Häuser", "Die Karte zeigt das Haus nicht mehr an."),
    ("Rechnung", "Wir haben die Rechnungen für den Kunden nicht gedruckt."),
    ("cheval", "Nous avons ajouté les chevaux dans la liste des animaux."),
    ("déployer", "Nous avons déployé le service dans la nuit."),
    ("canción", "No se pueden guardar las canciones en la lista."),
    ("cancion", "No se pueden guardar las canciones en la lista."),
    ("pagamento", "Non riesco a vedere i pagamenti della settimana."),
    ("configuração", "Não consigo salvar uma das configurações porque ela não existe."),
    ("bestelling", "Ik kan de bestellingen van het weekend niet vinden."),
    ("faktura", "Jag kan inte hitta fakturorna för den här månaden."),
    ("tiedosto", "En löydä sitä tiedostosta, mutta se on siellä."),
    ("kitap", "Bu kitapları neden listede göremiyorum, bir sorun mu var?"),
    ("πελάτες", "Δεν βλέπω τις παραγγελίες του πελάτη."),
    ("كتاب", "لم أجد الكتاب في القائمة"),
    ("آيفون", "لم أجد الآيفون في القائمة"),
    ("rezervasyon", "Müşteri rezervasyonunu iptal edince ne kadar iade yapalım?"),
    ("서버를", "어제 서버가 멈췄습니다."),
    ("데이터베이스에서", "데이터베이스를 옮겼습니다."),
    ("किताब", "मुझे किताबें नहीं मिल रही हैं"),
]
# Two ways to write a word, and a sentence with a place for it.
SPELT = [
    ("Straße", "Strasse", "Die {} fehlt in der Adresse."),
    ("København", "Kobenhavn", "The office in {} is closed."),
    ("Łódź", "Lodz", "The office in {} is closed."),
    ("İstanbul", "istanbul", "The office in {} is closed."),
    ("cœur", "coeur", "Le {} du service est lent."),
    ("ёлка", "елка", "Это {} на главной странице."),
    ("οδός", "ΟΔΟΣ", "Η {} λείπει."),
    ("أحمد", "احمد", "قال {} ذلك"),
    ("مَدْرَسَة", "مدرسه", "هذه {} جديدة"),
    ("كتاب", "کتـــاب", "هذا {} جديد"),
    ("שָׁלוֹם", "שלום", "הוא אמר {} לכולם"),
    ("テスト", "ﾃｽﾄ", "昨日{}が落ちました。"),
    ("りんご", "リンゴ", "昨日{}を買いました。"),
    ("ありがとう", "アリガトウ", "彼は{}と言った。"),
    ("连接池", "連接池", "昨天{}满了。"),
    ("数据库连接池", "數據庫連接池", "昨天{}满了。"),
    ("colour", "color", "The {} of the banner is wrong."),
    ("colourful", "colorful", "The banner is too {}."),
    ("behaviours", "behavior", "We changed the {} last week."),
    ("neighbourhood", "neighborhood", "The {} is missing from the map."),
    ("initialise", "initialize", "We {} the pool twice."),
    ("organisation", "organization", "The {} has no owner."),
    ("analyse", "analyze", "We {} the logs at night."),
    ("centre", "center", "The {} of the map is off."),
    ("licence", "license", "The {} has run out."),
    ("serialisers", "serializers", "The {} are slow."),
    ("サーバー", "サーバ", "昨日{}が落ちました。"),
    ("catalogue", "catalog", "The {} is empty."),
]
# A compound, open and closed.
SPACED = [
    ("health check", "healthcheck", "The {} times out."),
    ("roll back", "rollback", "A {} took an hour."),
    ("log in", "login", "The {} fails."),
    ("pre-commit", "precommit", "The {} hook is slow."),
    ("e-mail", "email", "The {} bounced."),
    ("UTF-8", "utf8", "The column is {}."),
    ("OAuth 2", "oauth2", "It needs {}."),
    ("Datenbank Migration", "Datenbankmigration", "Die {} ist nicht fertig."),
]
BYSTANDER = "Something else entirely.", "Nothing to see here."


async def found_and_marked(folder, query, sentence):
    async with opened(folder, talk("wanted", sentence), talk("other", *BYSTANDER, at=day(1))) as ask:
        reply = await ask(query)
    assert "corrected" not in reply["retrieval"]
    return [(each["session_id"], each["match"], ">>>" in each["snippet"]) for each in reply["results"]]


@pytest.mark.parametrize(("query", "sentence"), INFLECTED, ids=[query for query, _ in INFLECTED])
async def test_a_word_finds_its_inflections(tmp_path, query, sentence):
    assert await found_and_marked(tmp_path, query, sentence) == [("wanted", "all", True)]


@pytest.mark.parametrize(("one", "other", "sentence"), SPELT, ids=[other for _, other, _ in SPELT])
async def test_two_spellings_find_each_other(tmp_path, one, other, sentence):
    for folder, query, written in (("a", one, other), ("b", other, one)):
        (tmp_path / folder).mkdir()
        found = await found_and_marked(tmp_path / folder, query, sentence.format(written))
        assert found == [("wanted", "all", True)], query


@pytest.mark.parametrize(("apart", "together", "sentence"), SPACED, ids=[other for _, other, _ in SPACED])
async def test_two_words_find_their_compound(tmp_path, apart, together, sentence):
    assert await found_and_marked(tmp_path, apart, sentence.format(together)) == [("wanted", "all", True)]


async def test_a_compound_that_the_history_lacks_is_tried_as_two_words_and_as_a_guess(tmp_path):
    async with opened(tmp_path, talk("a", "The health-check fails, and we must work out why.")) as ask:
        for typed, searched in (("healthcheck", "health check"), ("workout", "work out")):
            retrieval = (await ask(typed))["retrieval"]
            assert (retrieval["strength"], retrieval["corrected"]) == ("weak", {typed: searched})


async def test_a_typo_is_corrected_rather_than_split(tmp_path):
    async with opened(tmp_path, talk("a", "It is a common fault of example.com on Mondays.")) as ask:
        assert (await ask("comon"))["retrieval"]["corrected"] == {"comon": "common"}


async def test_the_typed_form_does_not_hide_the_inflected_ones(tmp_path):
    sessions = [
        talk("typed", "Очередь писем снова стоит.", "Перезапустил обработчик."),
        talk("inflected", "Что делать с очередью задач?", "В очереди не хватает памяти.", at=day(1)),
        talk("other", "Очень медленно идёт сборка.", at=day(2)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        for query in ("очередь", "очередями", "очередь OR дирижабль"):
            assert sorted(await ask.ids(query)) == ["inflected", "typed"]
        assert await ask.ids('"очередь"') == ["typed"]
        assert await ask.ids("сборка NOT очередь") == ["other"]


@pytest.mark.parametrize(
    ("question", "sentence"),
    [
        ("почему мы отказались от очереди", "Отказались: очередь теряла задачи."),
        ("warum haben wir die Rechnung gelöscht", "Diese Rechnungen sind doppelt und daher gelöscht."),
        ("pourquoi avons-nous supprimé la facture", "Les factures sont en double, donc supprimées."),
        ("Почему с сервера пропали старые логи заказов?", "Старые логи заказов пропали: сервер сменили."),
        ("كيف تعطل خادم رفع الصور؟", "تعطل خادم رفع الصور أمس."),
        ("通知、どうやって直したんだっけ？", "通知を直しました。"),
    ],
    ids=["ru", "de", "fr", "ru, with few of them", "ar", "ja"],
)
async def test_a_questions_function_words_are_not_missing(tmp_path, question, sentence):
    assert await found_and_marked(tmp_path, question, sentence) == [("wanted", "all", True)]


@pytest.mark.parametrize(
    ("query", "written"),
    [
        ("four", "for"),
        ("tour", "tor"),
        ("prize", "prise"),
        ("timbre", "timber"),
        ("かき", "かぎ"),
        ("notable", "not able"),
        ("redis", "red is"),
        ("snowflake", "snow and one flake"),
    ],
)
async def test_words_that_only_look_like_variants_stay_apart(tmp_path, query, written):
    async with opened(tmp_path, talk("wanted", f"{query} 1"), talk("other", f"{written} 2")) as ask:
        assert await ask.ids(query) == ["wanted"]


async def test_portuguese_with_as_and_do_is_not_taken_for_english(tmp_path):
    async with opened(tmp_path, talk("a", "Não consigo salvar as configurações do meu projeto.")) as ask:
        assert await ask.ids("configuração") == ["a"]


@pytest.mark.parametrize(
    ("query", "lacking", "sentence"),
    [
        ("数据库为什么慢", "慢", "数据库已经升级了。"),
        ("数据库的锁", "锁", "数据库已经升级了。"),
        ("ログイン画面が遅い", "遅", "ログイン画面を作りました。"),
        ("データベースの鍵", "鍵", "データベースを移しました。"),
    ],
)
async def test_a_word_of_one_character_counts(tmp_path, query, lacking, sentence):
    async with opened(tmp_path, talk("other", sentence)) as ask:
        retrieval = (await ask(query))["retrieval"]
        assert (retrieval["strength"] != "strong", retrieval["missing_terms"]) == (True, [lacking])
        await ask.add(talk("wanted", f"{lacking} {sentence}", at=day(-1)))
        reply = await ask(query)
    assert (reply["results"][0]["session_id"], reply["results"][0]["match"]) == ("wanted", "all")


async def test_one_function_word_does_not_make_english_keywords_german(tmp_path):
    sessions = talk("a", "The hook has a license."), talk("b", "Die Karte zeigt das Haus nicht mehr an.")
    async with opened(tmp_path, *sessions) as ask:
        assert "mit" in (await ask("gemini hook mit license?"))["retrieval"]["missing_terms"]


async def test_a_noun_on_a_stop_list_still_chooses_the_result(tmp_path):
    sessions = [
        talk("account", "La cuenta del cliente está bloqueada desde ayer."),
        talk("card", "La tarjeta del cliente está bloqueada.", at=day(1)),
    ]
    async with opened(tmp_path, *sessions) as ask:
        assert await ask.ids("por qué está bloqueada la cuenta del cliente") == ["account", "card"]


async def test_a_missing_word_of_an_unspaced_script_is_named_whole(tmp_path):
    async with opened(tmp_path, talk("a", "予約を保存しました。")) as ask:
        assert (await ask("オフライン 予約 防止"))["retrieval"]["missing_terms"] == ["オフライン", "防止"]


async def test_an_english_wording_leaves_the_others_their_language(tmp_path):
    async with opened(tmp_path, talk("a", "Die Verbindungen sind nicht mehr offen, und das ist gut.")) as ask:
        assert await ask.ids("socket", also=["Verbindung", "why is it that we have the leak"]) == ["a"]
