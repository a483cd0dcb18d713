//! Words that carry a sentence and say nothing of its subject. They are indexed like any other,
//! and count for next to nothing in a query that has more to go on.

use std::sync::LazyLock;

use foldhash::HashSet;

const WORDS: &str = "
    a about actually after again all also am an and another any anything anyway are arent as at be
    because been being both but by came can cant could couldnt did didnt do does doesnt doing dont
    each else even ever for from get gets getting go going got had has hasnt have havent having he
    her here him his how i if in instead into is isnt it its itself just let lets me might much must
    my no nor not now of ok okay on one or other our ours please rather really she should shouldnt
    so some something such than thanks that the their them then there these they thing things this
    those to too us very want wanted was wasnt we were werent what when where whether which while
    who whom whose why will with wont would wouldnt yes yet you your

    aber auch auf aus bei bitte das dass dem den der des ein eine einem einen einer es fur ich im
    ist kann mal mir mit nicht noch oder sich sie sind soll und von warum wenn werden wie wieso wir
    wird zu zum zur

    au aux avec ce cette dans de du elle en est et il je la le les ne nous pas pour pourquoi que
    qui sur un une vous como con del el las los para por porque se una

    а в вы для же зачем и из как мы на не о по почему с что это я

    的 了 吗 嗎 呢 吧 啊 是 我 你 把 在 和 也 都 就 个 個 这 這 那 么 麼 什 们 們 帮 幫 为 為
    为什 為什 什么 什麼 怎么 怎麼 为啥 如何 帮我 幫我 一下 我们 我們 这个 這個 那个 一个 可以
    の は が を に で と も か な た て し す ま なぜ です ます した
    왜 은 는 이 가 을 를 에 의 좀 줘 해 해줘";

pub fn is_stop_word(token: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split_whitespace().collect());
    SET.contains(token)
}
