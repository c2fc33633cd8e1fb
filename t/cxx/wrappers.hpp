// The body of wrappers.cpp, which includes it once for each family of pointers and vectors.
// NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): that state is under test

// Each holds its own class, which is incomplete there.
struct link {
    unique_ptr<link> next;
    shared_ptr<link> shared;
    vector<link> children;
};

static_assert(!std::is_copy_constructible_v<unique_ptr<int>>);
static_assert(!std::is_convertible_v<int *, unique_ptr<int>>);
static_assert(!std::is_constructible_v<unique_ptr<base[]>, derived *>);
static_assert(!std::is_convertible_v<int *, shared_ptr<int>>);
static_assert(!std::is_convertible_v<shared_ptr<base>, shared_ptr<derived>>);
static_assert(!std::is_convertible_v<shared_ptr<const int>, shared_ptr<int>>);
static_assert(!std::is_convertible_v<shared_ptr<int>, bool>);
static_assert(!std::is_convertible_v<std::size_t, vector<int>>);
static_assert(std::is_nothrow_move_constructible_v<link>);
static_assert(std::is_nothrow_move_assignable_v<link>);

static void shared_counts()
{
    shared_ptr<derived> first = make_shared<derived>(std::string("5"));
    shared_ptr<base> second = first;
    TEST_THAT(first.use_count() == 2 && second->number == 5 && (*second).number == 5);
    TEST_THAT(second.get() == first.get() && second == first);
    shared_ptr<const base> third = std::move(first);
    TEST_THAT(!first && first == nullptr && nullptr != third && third.use_count() == 2);
    const shared_ptr<const base> &same = third;
    third = same;
    TEST_THAT(third.use_count() == 2);
    second.reset(new base(6));
    third = nullptr;
    TEST_THAT(alive == 1 && second.use_count() == 1);
    third = make_unique<derived>("7");
    TEST_THAT(third->number == 7 && alive == 2);
    shared_ptr<base> other;
    swap(other, second);
    TEST_THAT(!second && other->number == 6 && other.use_count() == 1);
}

static void shared_conversions()
{
    const shared_ptr<base> object = make_shared<derived>("5");
    TEST_THAT(static_pointer_cast<derived>(object) == object);
    TEST_THAT(dynamic_pointer_cast<first_base>(object).use_count() == 2);
    TEST_THAT(dynamic_pointer_cast<derived>(make_shared<base>(1)).use_count() == 0);
    TEST_THAT(const_pointer_cast<base>(shared_ptr<const base>(object)) == object);
    TEST_THAT(static_pointer_cast<derived>(object)->shared_from_this() == object);

    const shared_ptr<int> member(object, &object->number);
    const shared_ptr<void> erased = object;
    TEST_THAT(*member == 5 && object.use_count() == 3 && erased.get() == object.get());
    TEST_THAT(!member.owner_before(object) && !object.owner_before(member));

    TEST_THAT(*shared_ptr<int>(static_pointer_cast<derived>(object)->shared_from_this(),
                               member.get()) == 5);

    std::weak_ptr<base> weak = object;
    const shared_ptr<base> locked = weak.lock();
    TEST_THAT(locked == object && shared_ptr<base>(weak) == object);
    weak = make_shared<base>(1);
    TEST_THAT(weak.expired());

    int calls = 0;
    shared_ptr<int> custom(new int(1), counting_deleter{&calls});
    TEST_THAT(get_deleter<counting_deleter>(custom)->calls == &calls);
    custom.reset();
    TEST_THAT(calls == 1);
    const shared_ptr<int[]> array(new int[2]{3, 4});
    TEST_THAT(array[1] == 4);
}

static void pointers_as_keys()
{
    const shared_ptr<int> a = make_shared<int>(1), b = make_shared<int>(1);
    TEST_THAT((a < b) == std::less<int *>()(a.get(), b.get()) && (a < b) == (b > a));
    TEST_THAT(a <= a && a >= a && a != b && nullptr < a);
    TEST_THAT(std::set<shared_ptr<int>>{a, b, a}.size() == 2);
    TEST_THAT(std::unordered_set<shared_ptr<int>>{a, b, a}.size() == 2);
    const unique_ptr<int> unique = make_unique<int>(1);
    TEST_THAT(std::hash<unique_ptr<int>>()(unique) == std::hash<int *>()(unique.get()));
    std::ostringstream wrapped, raw;
    wrapped << a;
    raw << a.get();
    TEST_THAT(wrapped.str() == raw.str());
}

static void unique_ownership()
{
    unique_ptr<derived> first = make_unique<derived>(std::string("5"));
    unique_ptr<base> second = std::move(first);
    TEST_THAT(!first && second->number == 5);
    second = make_unique<derived>("6");
    TEST_THAT(alive == 1 && second->number == 6);
    unique_ptr<base> third(second.release());
    TEST_THAT(second == nullptr && third->number == 6);
    swap(second, third);
    second.reset(new base(7));
    TEST_THAT(!third && alive == 1 && second->number == 7);
    second = nullptr;
    TEST_THAT(alive == 0);

    int calls = 0;
    unique_ptr<int, counting_deleter> custom(new int(1), counting_deleter{&calls});
    TEST_THAT(custom.get_deleter().calls == &calls);
    custom.reset();
    TEST_THAT(calls == 1);
    TEST_THAT(make_unique<int[]>(3)[2] == 0);
}

static void assigned_from_what_they_own()
{
    unique_ptr<link> head = make_unique<link>();
    head->next = make_unique<link>();
    head->next->shared = make_shared<link>();
    const link *const second = head->next.get();
    head = std::move(head->next);
    TEST_THAT(head.get() == second);

    head->shared->shared = make_shared<link>();
    const link *const inner = head->shared->shared.get();
    head->shared = head->shared->shared;
    TEST_THAT(head->shared.get() == inner && head->shared.use_count() == 1);

    head->children.resize(1);
    head->children[0].children.resize(3);
    head->children = std::move(head->children[0].children);
    TEST_THAT(head->children.size() == 3);
}

static bool holds(const vector<int> &numbers, std::initializer_list<int> expected)
{
    return std::equal(numbers.begin(), numbers.end(), expected.begin(), expected.end());
}

static void vectors_are_made()
{
    const int source[] = {1, 2, 3};
    TEST_THAT(vector<int>().empty() && holds(vector<int>(2), {0, 0}));
    TEST_THAT(holds(vector<int>(2, 7), {7, 7}) && holds(vector<int>{2, 7}, {2, 7}));
    vector numbers(std::begin(source), std::end(source));
    vector<int> copy = numbers;
    TEST_THAT(copy == numbers && copy.data() != numbers.data());
    const int *const data = numbers.data();
    vector<int> moved = std::move(numbers);
    TEST_THAT(moved.data() == data && numbers.empty());
    numbers = {4};
    copy = numbers;
    TEST_THAT(holds(copy, {4}) && moved < copy && copy >= moved && copy != moved);
    swap(copy, moved);
    TEST_THAT(copy.data() == data && holds(moved, {4}));
    moved.assign(2, 9);
    copy.assign(source, source + 1);
    TEST_THAT(holds(moved, {9, 9}) && holds(copy, {1}));
    TEST_THAT(vector<vector<int>>{{1, 2}, {}}.size() == 2);
}

static void vectors_change()
{
    vector<int> numbers;
    numbers.push_back(1);
    numbers.emplace_back(2) += 1;
    numbers.push_back(numbers.front());
    TEST_THAT(holds(numbers, {1, 3, 1}) && numbers.back() == 1 && numbers.at(1) == 3);
    TEST_THAT(*numbers.insert(numbers.begin() + 1, numbers[1]) == 3);
    const auto inserted = numbers.insert(numbers.end(), 2, 8);
    TEST_THAT(inserted == numbers.begin() + 4 && holds(numbers, {1, 3, 3, 1, 8, 8}));
    numbers.insert(numbers.cbegin(), {5, 6});
    TEST_THAT(*numbers.emplace(numbers.end(), 0) == 0 && *numbers.erase(numbers.begin()) == 6);
    numbers.erase(std::remove(numbers.begin(), numbers.end(), 3), numbers.end());
    std::sort(numbers.rbegin(), numbers.rend());
    TEST_THAT(holds(numbers, {8, 8, 6, 1, 1, 0}) && *numbers.crbegin() == 0);
    numbers.pop_back();
    numbers.resize(6, 2);
    numbers.reserve(100);
    TEST_THAT(holds(numbers, {8, 8, 6, 1, 1, 2}) && numbers.capacity() >= 100);
    numbers.resize(1);
    numbers.shrink_to_fit();
    TEST_THAT(holds(numbers, {8}));
    numbers.clear();
    TEST_THAT(numbers.begin() == numbers.end());

    vector<unique_ptr<base>> owners;
    while (owners.size() < 9)
        owners.push_back(make_unique<derived>(std::to_string(owners.size())));
    owners.erase(owners.begin());
    TEST_THAT(alive == 8 && owners[0]->number == 1);
}

static void vectors_survive_exceptions()
{
    vector<touchy> items(1, touchy(1));
    int thrown = 0;
    try {
        items.push_back(touchy(-1));
    } catch (int) {
        thrown++;
    }
    try {
        items.at(1).number++;
    } catch (const std::out_of_range &) {
        thrown++;
    }
    TEST_THAT(thrown == 2 && items.size() == 1 && items[0].number == 1);
}

static void run_all()
{
    shared_counts();
    shared_conversions();
    pointers_as_keys();
    unique_ownership();
    assigned_from_what_they_own();
    vectors_are_made();
    vectors_change();
    vectors_survive_exceptions();
}

// NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
