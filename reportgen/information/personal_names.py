"""Common given names and surnames of many languages, without accents. A sample that tells a column of people."""

NAMES = frozenset(
    """
    aaron abdul abdullah abigail adam aditya adrian agnieszka ahmad ahmed aisha akira alan albert alberto alejandro
    alessandro alex alexander alexandra alexei alfred ali alice alicia alina allison amanda amelia amina amir amit amy
    ana anastasia anders andre andrea andreas andrei andrew andrzej andy angela anil anita anja ann anna anne anthony
    antoine antonio arjun arthur ashley astrid ayse barbara beatriz ben benjamin bernard beth betty bill bob boris
    brandon brenda brian bruce bruno camille carl carla carlos carmen carol caroline catherine charles chen chloe chris
    christian christina christine christopher cindy claire clara claudia craig cynthia dan daniel daniela dave david
    deborah debra deepak denis dennis derek diana diane diego dmitri dmitry donald donna dorothy douglas dylan eduardo
    edward elena elizabeth ella ellen emily emma emre eric erik erin ethan eva eve evelyn ewa fatima felix fernando
    fiona francesca francesco francisco francois frank fred gabriel gary george giovanni giulia giuseppe grace greg
    gregory hana hannah hans harry hassan heather heidi helen helga henri henry hiroshi hugo hussein ian ibrahim igor
    ines ingrid irene irina isaac isabel isabella ivan jack jacob jacques james jan jane janet jason javier jean jeff
    jeffrey jennifer jens jeremy jerry jessica jill jim joan joanna joao joe johan johannes john jonas jonathan jorge
    jose joseph joshua joyce juan judith judy julia julian julie jurgen justin karen karl katarzyna kate katherine
    kathleen kathy keith kelly ken kenji kenneth kevin kim kimberly klaus kofi kwame kyle larry lars laura lauren lea
    leila lena leo liam linda lisa louis louise luca lucas lucia lucy luis lukas luke manuel marc marco margaret maria
    marie marina mario mark marta martha martin mary mateo matteo matthew max maya megan mehmet mei melissa mia michael
    michel michelle miguel mike mikhail mohamed mohammed monica monika muhammad mustafa nadia nancy natalia natalie
    nathan neha nicholas nick nicolas nicole nina noah nora olga oliver olivia omar oscar pablo pamela paolo patricia
    patrick paul paula pavel pedro peter petra philip philippe pierre piotr pooja priya rachel rafael rahul raj rajesh
    ravi raymond rebecca ricardo richard rita robert roberto roger ronald rosa ruth ryan sabine sally sam samantha
    samuel sandra sanjay sara sarah scott sean sebastian sergei sergey sergio sharon shirley simon sofia sophia sophie
    stefan stephanie stephen steve steven sunil susan sven svetlana takashi tatiana teresa thomas tim timothy tina tom
    tomas tomasz tony tyler ursula valentina vera victor victoria vikram vincent vladimir walter wei wendy william
    wolfgang yuki yusuf zachary zoe

    adams allen anderson andersson baker becker bianchi brown campbell carter clark costa davies davis diaz dubois
    edwards evans fernandez ferrari fischer flores garcia gomez gonzalez gupta hansen harris hernandez hoffmann huang
    ivanov jackson jensen johansson johnson jones khan kowalski kumar lee lewis li liu lopez martinez meyer miller
    mitchell moore muller murphy nelson nguyen nielsen novak nowak okafor oliveira parker patel pereira perez petrov
    phillips ramirez rivera roberts robinson rodriguez rossi russo sanchez santos sato schmidt schneider sharma silva
    singh smith suzuki tanaka taylor thompson torres tran turner wagner walker wang weber williams wilson wright wu
    yamamoto yang yilmaz zhang zhao

    александр алексеи анастасия андреи анна артем борис валентина василии виктор владимир галина дарья денис дмитрии
    евгении екатерина елена иван игорь ирина людмила максим марина мария михаил наталья николаи олег ольга павел петр
    роман светлана сергеи татьяна юлия юрии
    """.split()  # noqa: SIM905 (a list would take a line a name)
)
