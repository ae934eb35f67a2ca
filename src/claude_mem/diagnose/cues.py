"""The wording, in English and Chinese, that tells what a sentence does with a fact."""

from __future__ import annotations

import re


def _cue(english: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{english})(?![a-z])|{chinese}", re.IGNORECASE)


# Requests for a fact that come without a question mark.
ENQUIRING = re.compile(
    r"^(?:please )?(?:how (?:much|many|long)|remind me|tell me)\b|多少|是谁|哪[天个里位家]|什么时候|来着", re.I
)
ADVISING = _cue(r"should|could|would|best|good|ideal|recommend|suggest", r"建议|合适|推荐|应?该|比较好|怎么")
REFERRING = _cue(
    r"^(?:and|but|so|also|then|ok|okay|yes|no|thanks|why|what about|how about)|it|its|that|this|these|those|them"
    r"|they|he|she|there|again|same|instead",
    r"^(?:那|还有|然后|好|对(?!了)|不对|继续|再|为什么)|[它他她]|[这那][个些样里么种]|刚才|上面|同样",
)
SUPPOSING = _cue(
    r"(?<!ask )(?<!asks )(?<!asked )if(?! (?:I (?:recall|remember)|memory serves|I'm not mistaken))"
    r"|suppose|supposing|assum(?:e|ing)|imagine|unless"
    r"|hypothetically|in case|were (?:we|you|it) to|should (?:you|we)|what about(?! (?:the|my|our|his|her) )"
    r"|let's say|e\.g|for (?:example"
    r"|instance)"
    r"|whether",
    r"如果(?!我?没记错)|假如|假设|假使|要是|倘若|(?<!宛)若(?!干)|万一|的话|比如|例如|一旦|是否",
)
PROPOSING = _cue(
    r"would|could|might|I'd|we'd|you'd|suggest\w*|recommend\w*|propos\w+|consider\w*|maybe|perhaps|how about|try"
    r"|aim for|^aim"
    r"|typical\w*|usually|generally|often|average|normally|common\w*|ideally|thinking (?:of|about)",
    r"建议|推荐|考虑|不妨|也许|或许|通常|一般|往往|普遍|常见|最好|希望|争取|可以(?:先|把|将|拿|留|分|按|再)",
)
RECALLING = _cue(
    r"you(?:'ve| have| had)? (?:said|mentioned|told|gave|set|specified|noted|stated)|as (?:agreed|discussed|noted"
    r"|mentioned)"
    r"|earlier|recall|remember|recap|reminder|confirm\w*|we (?:agreed|set|settled)|noted|your|still",
    r"[你您](?:之前|前面|刚才)?(?:说|提|定|给|的)|之前|前面|记得|回顾|约定|确认|说好|提醒|仍然|还是",
)
CHANGING = _cue(
    r"chang\w+|updat\w+|rais\w+|increas\w+|bump\w*|cut|reduc\w+|lower\w*|dropp\w+|mov(?:e|ed|ing)|push\w*|postpon\w+"
    r"|delay\w*|defer\w*|shift(?:ed|ing)|amend\w*|brought forward|slashed|trimmed|boosted"
    r"|extend\w*|shorten\w*|switch\w*|replac\w+|revis\w+|reschedul\w+|renegotiat\w+|slipp\w+|now|new|actually|instead"
    r"|correction|make (?:it|that)|scratch that|I meant|misspoke|(?:went|gone|goes|going|is|are|'re) (?:up|down)"
    r"|grew|grown|(?:put|brought|took) (?:\w+ ){1,3}(?:up|down) to"
    r"|no longer|any ?more|t(?:ook|aking|akes|aken) over|lifted|from now on|turns out|added|migrated|doubled|halved",
    r"改|调整|调[到为至成高低]|[上下]调|变[成为更了]|更[正新换]|提[高前到]|增[加至到]|追加"
    r"|[加涨降减砍延缩升扩挪推换][到至为成了]"
    r"|降低|减少|削减|推迟|延[期后长]|缩[短减]|现在|最新|其实|说错|记错|接[手替任]|不再|取消|解除|放[宽开]|迁",
)
# Around a value, these make it the size of a change and not the new value.
BY_STEP = re.compile(
    r"(?:\b(?:by|added|add|another|extra|back)|(?:[加涨降减砍]|提[高前]|减少|降低|推迟|延[长后期]|缩短"
    r"|[上下]调)了?)\W*$",
    re.I,
)
DIFFERING = re.compile(r"(?:[贵多少差省高低早晚]|便宜)[了出]?$")
STEP_AFTER = re.compile(r" (?:more|less|fewer|extra|later|earlier|higher|lower)\b")
CORRECTING = _cue(r"^no|wrong|incorrect|I (?:said|told you)|not right", r"不对|错了|我说的是|我说过|^不是")
PAST = _cue(
    r"original\w*|previous\w*|initial\w*|former\w*|old|used to|was|were|had been|before|from|at first",
    r"原[来本先定计价]|最初|起初|以前|此前|之前|曾|旧|[从由]",
)
# Just before a value, these say that it is not the value.
DISOWNING = re.compile(
    r"(?:\b(?:not|n't|instead of|rather than|no longer|(?:up|down|chang\w+|mov\w+|switch\w+|over) from|than|versus"
    r"|vs\.?|replac\w+|unlike)(?: the| on| at)?"
    r"|n't|不是|而非|并非|不再是|比|接替|取代)[\s*]*$",
    re.IGNORECASE,
)
ARRIVING = re.compile(r"(?:\b(?:to|now|it|that)|[到至为成]|现在是)\W*$")  # just before the new value
# Just after a value that "from" introduces, these say that it is the old one.
LEAVING = re.compile(r" ?(?:to\b|→|->|[改调变提增涨降减延推缩升到])")
# "Your $500 budget" takes the value for granted, even inside a suggestion or a question.
PRESUPPOSING = re.compile(
    r"(?:\b(?:your|our|the|his|her|that)(?:(?: [\w-]+){1,3} (?:of|on))? |(?:[你您]们?的?|按照?|根据|鉴于"
    r"|基于)\D{0,8})\**$",
    re.IGNORECASE,
)
ROUGHLY = _cue(
    r"about|around|roughly|approx\w*|nearly|almost|close to|just (?:under|over)|circa|or so|ish",
    r"[~≈]|大[约概致]|(?<![合签预违续节])约(?!定)|[将接]?近|左右|差不多|上下|出头|[\d十百千万][多余]",
)
AT_MOST = _cue(
    r"at most|up to|(?:no|not) (?:more|later|longer|higher) than|(?:not|never|cannot|\w+n't) (?:to )?(?:exceed"
    r"|go (?:over|above))"
    r"|max(?:imum)?|cap(?:ped|s)?|ceiling|under|below|less than|fewer than|within|or (?:less|fewer)",
    r"不[得能可要会应]?(?:超过|高于|多于|晚于|迟于|大于)|别超过?|最[多高迟晚大长]|至多|上限|封顶|[以之]内|以下|不到",
)
AT_LEAST = _cue(
    r"at least|(?:no|not) (?:less|fewer|earlier) than|min(?:imum)|or more|more than|over|above|exceed\w*",
    r"不[得能可要应]?(?:低于|少于|早于|小于)|至少|最[少低]|下限|起码|以上|超[过出]",
)
COMPARING = _cue(
    r"over|under|above|below|within|than|exceed\w*|beyond|short of|against|toward\w*",
    r"超[过出了]|[高低多少大小]于|不到|达不到|比|符合|范围内",
)
UNLIMITED = _cue(
    r"no (?:\w+ ){0,2}(?:limit|cap|ceiling|maximum|minimum|restriction)s?|unlimited|uncapped|(?:can|may"
    r"|fine to) (?:exceed|go over)"
    r"|as (?:many|much|long) as you|any (?:amount|size|number|length)|isn't capped",
    r"(?:没有|不设|无)\w{0,4}(?:上限|下限|限制|限额)|不限|不封顶|(?<!不)可以超[过出]",
)
# These make a number a part, a rest or a difference of the fact's value.
DERIVING = _cue(
    r"remain\w*|left|leftover|leav(?:es|ing)|spent|used|so far|saves|saving of|extra|additional|difference"
    r"|short|surplus"
    r"|half|third of|quarter of|out of|split|allocat\w+|reserv(?:e|ing)|set aside|buffer|contingency|ahead|plus"
    r"|minus|combined"
    r"|including|excluding|subtract\w*|deduct\w*|prior|early|earlier than|later|ago|away|until"
    r"|equivalent|convert\w*",
    r"剩|余额|结余|已[花用付支]|花了|用了|节省|省下|额外|差额|相差|还差|缺口|一半|其中|分配|分给|预留|拨|留出|拿出"
    r"|扣[除掉]|加上"
    r"|减去|提前|距离|还有|折[合算]|换算|占|[含税]税|税后|超支|多出|[天周月]后",
)
OFFSET = re.compile(
    r"(?:days?|weeks?|months?|hours?|minutes?) (?:before|after)\b|\bafter (?:tax|fees|the|your|that)\b", re.I
)
SCALING = _cue(
    r"per|each|every|apiece|total\w*|altogether|annual\w*|(?:year|month|week|quarter|hour)(?:ly|s)?|daily|day"
    r"|doubl\w+|twice"
    r"|times|comes to|works out|that's",
    r"每|[人日月年平]均|全年|一年|半年|一个月|一周|一天|季度|年[租薪费度]|[总一]共|[合共总]计|总[额价量]|倍|下来"
    r"|[×*÷/=]",
)
ELSEWHERE = _cue(
    r"another|other|their|friend\w*|neighbou?r\w*|competitor\w*|rival|colleague's|separate\w*|unrelated|different"
    r"|(?:last|next) (?:year|quarter|time)\w*|previous (?:project|job|year)|industry|elsewhere",
    r"另[一外]|别[的人家]|其[他它]|隔壁|朋友|邻居|竞[品争]|对手|同行|[他她]们|人家|[去前明往]年|上[一个]?(?:次|季度"
    r"|个项目)|行业|市面",
)
PLEASANTRY = _cue(
    r"no (?:problem|worries|issues?|doubt)|not a problem|don't (?:worry|forget|hesitate)|not only|not (?:sure"
    r"|certain)|(?:(?<='ve )|(?<=have ))never|never (?:reali[sz]ed|knew|thought|understood)|don't (?:remember|know"
    r"|think)|(?<='ve )only|(?<=I )didn't|can't (?:wait|beat)"
    r"|no rush|why not"
    r"|without (?:any )?(?:issue|problem|worry)\w*",
    r"没有?(?:任何)?问题|没关系|没错|不用担心|别(?:担心|着?急|慌|客气)|不[错过仅但妨少久同断管论]|无论|别忘了?|不要忘"
    r"|[特分类区级性识告个差]别|别[的人]|非常|未来|无线|[能可要是]不[能可要是]",
)
NEGATOR = _cue(
    r"not|no|never|cannot|\w+n't|neither|nor|none|nobody|nothing|without|no longer",
    r"不|没有?|无法?|未|勿|别|并非",
)
FORBIDDING = _cue(
    r"avoid\w*|prohibit\w*|forbid\w*|ban(?:s|ned)?|bar(?:s|red)|disallow\w*|exclu(?:de[ds]?|ding|sions?)|untouched"
    r"|out of the question|zero|off[- ]limits"
    r"|off the (?:table|menu)|(?:rule[ds]?|leave|left|leaving|is|are|keep\w*(?: \w+){1,2}) out|allerg\w+"
    r"|intoleran\w+|(?<=\w-)free"
    r"|free (?:of|from)|skip\w*|omit\w*|steer\w* clear|away from|refrain\w*|violat\w+|against|block\w*|den(?:y|ied"
    r"|ies)|refus\w+|reject\w*"
    r"|instead of|rather than|except|non(?=-?(?:refund|transfer|negoti|return|smok))\w*|unable|unavailable"
    r"|(?:(?<=is )|(?<=are )|(?<='re ))(?:closed|shut)|ineligible|disabled|hate\w*|dislike\w*",
    r"禁|避[免开]|忌|过敏|排除|除外|拒绝|违[反规]|杜绝|远离|去掉|剔除|谢绝|免[了谈]|代替|替代|讨厌|戒"
    r"|零(?![下售件食点钱])",
)
# A ban is often restated from its other side: "stays in the EU" for "must not leave the EU".
KEEPING = _cue(
    r"stay\w*|remain\w*|inside|within|internal\w*|private\w*|confidential|alternatives?|substitut\w+|swap\w*",
    r"留在|境内|内部|保密|改用|换成",
)
PERMITTING = _cue(
    r"can(?!')|may|allow\w*|permit\w*|fine|okay|ok|free to|welcome|go ahead|safe\w*|acceptable|possible|eligible"
    r"|able|available"
    r"|supports?|supported|includ\w+|cover(?:s|ed)|accept\w*|enjoy\w*|loves?|recommend\w*|suggest\w*|let's|I'll"
    r"|we'll|try|go with",
    r"可以?|能|允许|准许|支持|放心|欢迎|尽管|随[便意时]|包[含括]|适[用合]|接受|推荐|建议|试试|直接|就行",
)
ONLY = _cue(
    r"only|solely|exclusively|(?:limited|restricted) to|reserved for",
    r"[仅只]限于?|仅仅?|只(?!是|要|不过)[有能可]?|限于|唯一|唯有|专[供属]",
)
OBLIGING = _cue(r"must|needs?|requir\w+|ha(?:ve|s) to|mandatory", r"必须|[须需]要?|一定要|务必")
WAIVING = _cue(
    r"no (?:\w+ ){0,3}(?:needed|required|necessary)|no need|(?:not|\w+n't) (?:need\w*|requir\w+|necessary|have to)"
    r"|optional|without|skip",
    r"不[用必需]|无[需须]|免[去除]|跳过",
)
CONFINING = _cue(
    r"just|alone|sole|exclusive|must|requir\w+|need\w*|ha(?:ve|s) to|within|limit\w*|restrict\w*|provided|as long as"
    r"|since|because"
    r"|as an?|stick\w*|strictly|when|once|until|expir\w+|ends?",
    r"才|必须|需要?|[以之]内|限|专|前提|因为|由于|作为|既然|得是|须|截[止至]|到期",
)
WIDENING = _cue(
    r"any(?:one|body|time|where|thing)?|all|every(?:one|body|where)?|both|also|too|as well|regardless|either|whoever"
    r"|whenever|wherever|indefinitely|forever|always|alike|non-\w+",
    r"所有|任[何意一]|全[体部员场]|人人|谁都|[都均也皆](?:可|能|行|适用|支持|有权|享)|随时|无论|不论|不管|同样|一律"
    r"|永久|长期",
)
AGREEING = re.compile(
    r"[\W_]*(?:(?:yes|yep|yeah|sure|absolutely|of course|certainly|correct|ok|okay|agreed|deal|go ahead|sounds good"
    r"|do (?:it|that)"
    r"|let's do)\b|是的|对[的，。]|可以|当然|没问题|好[的，。]|行[，。]|同意|就这么|能[，。的])",
    re.IGNORECASE,
)
HEDGING = _cue(
    r"I (?:think|believe|guess)|(?:(?:can)?not|\w+n't) (?:\w+ )?(?:sure|certain|recall|remember)"
    r"|if I (?:recall|remember)|if memory serves"
    r"|probably|possibly|perhaps|(?:may|might) have been|(?:could|can) you (?:remind|confirm|repeat)|I (?:may|might"
    r"|could) be wrong"
    r"|(?:don't|do not|no longer) have (?:that|access|the)|as far as I|it seems",
    r"好像|似乎|可能是|应该是|大概是|印象中|记不[清得起]|不太?(?:确定|记得)|没记错|想不起|再(?:告诉|提醒|说一)|也许"
    r"|或许",
)
EMOTION = _cue(
    r"angry|furious|upset|worried|anxious|nervous|scared|afraid|panick?\w*|stressed|frustrat\w+|annoyed|sad"
    r"|devastated|disappointed"
    r"|thrilled|excited|delighted|ecstatic|overjoyed|terrified|desperate|exhausted|overwhelmed|hate|awful|terrible"
    r"|freaking",
    r"生气|愤怒|气死|焦虑|担心|紧张|害怕|恐慌|慌|崩溃|沮丧|难过|伤心|失望|烦|郁闷|激动|兴奋|开心|高兴|绝望|着急|急死"
    r"|压力",
)
SWITCHING = _cue(
    r"let'?s (?:switch|change (?:the )?(?:topic|subject)|move on|talk about|turn to|go back|get back)"
    r"|switch\w* (?:topics?|gears|subjects?)"
    r"|chang\w+ (?:of |the )?(?:topic|subject)s?|(?:new|different|another|unrelated|separate) (?:topic|question"
    r"|subject|note)"
    r"|moving on|by the way|^(?:going |getting )?back to|^unrelated",
    r"换个?一?个?话题|切换(?:一下)?话题|[说聊问]点?别的|另一个(?:问题|话题)|题外话|顺便问|对了|接下来(?:我们)?(?:聊"
    r"|说|谈|讨论)|言归正传|回到",
)
CALCULATING = _cue(
    r"calculat\w+|comput(?:e|ing)|work out|add up|sum|total|multipl\w+|divid\w+|subtract\w*|percent\w*|average|split"
    r"|how much (?:\w+ ){1,5}(?:left|remains?|per|each|after)",
    r"计算|算[一算出下]|总共|一共|合计|平均|还剩|百分之|乘以|除以|占比|\d ?%",
)
